/*
 * Decides what state the user's operation may be given, from the state that it had and the one that
 * a task left. The user's git will obey that state. So each option in it stays the user's, each
 * step still to do is one that the user had asked for, and each ref is one that it was about.
 */
#pragma once

#include "worktree/in_place/operation.h"

/* A ref that the operation moves when it ends. */
struct operation_ref {
	const char *name;
	const char *from; /* all zeros if it is to be made */
	const char *to;	  /* NULL if that is not known yet */
};

typedef LIST(struct operation_ref) operation_refs;

/* `after` is empty if the operation is over. A failure says what the task did. */
int operation_check(const struct repository *source, const struct operation *before,
		    const struct operation *tasks, struct operation *after, struct error *err);
/* The branch that is being rebased, in full, or NULL. */
const char *operation_branch(const struct operation *operation);
/* That branch, and those of --update-refs. */
operation_refs operation_list_refs(const struct repository *source,
				   const struct operation *operation);
/* The objects that it names outside of free text. */
strings operation_list_objects(const struct repository *source, const struct operation *operation);
