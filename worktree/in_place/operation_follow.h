/* In place: brings the operation that the user's checkout was in to where the task left it. */
#pragma once

#include "worktree/host/refs.h"
#include "worktree/in_place/operation.h"

struct progress_made {
	struct operation before;
	struct operation after; /* checked */
	const char *refusal;	/* why there is no `after`, or NULL */
};

/* All is empty for a task that began in no operation. */
int operation_progress(const struct worktree *worktree, struct progress_made *made,
		       struct error *err);
bool operation_has_advanced(const struct progress_made *made);
/* Why the user's repository cannot follow, or NULL. */
const char *operation_objection(const struct worktree *worktree, const struct progress_made *made);
/*
 * Moves HEAD, or the branch that it names, to `tip`, and with it the refs that the operation is
 * about: all or none. `tips` are the task's refs, by their names below refs/; `on` is the one that
 * it ended on.
 */
int operation_move_refs(const struct worktree *worktree, const struct progress_made *made,
			const char *tip, const char *on, const json_t *tips,
			struct saved_work *saved, struct error *err);
/* Last, so that an attempt that is cut short can be made again. */
int operation_write_state(const struct worktree *worktree, const struct progress_made *made,
			  struct error *err);
