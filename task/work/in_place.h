/* What a run does for --in-place: the private git directory, and the protected paths. */
#pragma once

#include "policy/policy.h"
#include "task/record.h"
#include "worktree/in_place/in_place.h"
#include "worktree/worktree.h"

/* Reads the workspace that has been found, and changes nothing. `name` is the task's. */
int work_in_place_survey(struct in_place *place, const struct policy *policy,
			 const struct state *state, const char *run_id, const char *name,
			 struct error *err);
/* Makes the private git directories, empty, which is all that the plan needs of them. */
int work_in_place_begin(const struct in_place *place, const struct task *task, struct error *err);
int work_in_place_fill(const struct in_place *place, const struct policy *policy,
		       const struct task *task, struct error *err);

/* Once the task's processes are gone: moves aside what is new, and says so. It does that once. */
int work_in_place_sweep(struct task *task, struct error *err);
/* aside_list() of its folder: paths that are relative to the workspace. */
strings work_in_place_aside(const struct task *task, bool prunes);
/* Returns 0 if the task had no private git directory, else 1. */
int work_in_place_recall(const struct task *task, struct worktree *worktree, struct error *err);
/*
 * Completes the note of its work, and deletes the copies that it no longer needs. Returns whether
 * anything was moved aside.
 */
bool work_in_place_settle(const struct task *task, struct task_record *note);
