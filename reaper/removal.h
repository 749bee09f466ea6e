/* Removing a task because the user says so, with its branch or without; it is told and logged. */
#pragma once

#include "task/work/inventory.h"
#include "worktree/host/task_refs.h"

struct removal {
	bool force;
	bool branch;	    /* its branch goes too, and those of its side refs that are merged */
	const char *merged; /* a commit that the caller has just merged, as by a squash; or NULL */
};

/*
 * As `cordon rm` does. If it refuses, nothing is removed. With `branch`, a name will do whose task
 * is gone and whose branch is in the current repository. The caller must not have the task open.
 */
int removal_by_name(const struct state *state, const char *name, struct removal removal,
		    struct error *err);

/* The steps of that, for a caller that decides by itself. */
struct removal_plan {
	struct task *task; /* whose lock the caller has; NULL if only refs are left of it */
	const char *name;
	struct inventory inventory;
	struct worktree worktree;
	task_refs refs; /* all that it has */
	bool force;
	bool was_forced;
};

int removal_find_refs(struct removal_plan *plan, const char *merged, struct error *err);
/* Those of its refs that go. */
task_refs removal_doomed_refs(const struct removal_plan *plan);
int removal_carry_out(const struct state *state, struct removal_plan *plan, struct error *err);
