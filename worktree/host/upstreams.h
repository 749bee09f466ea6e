/*
 * On the host: where a task's own work begins once it has been rebased on, or has merged, later
 * commits of the user's. Its base moves there, so that all that counts from the base stays right.
 */
#pragma once

#include "worktree/sync.h"
#include "worktree/worktree.h"

/*
 * Notes what a task that is given its `snapshot` may build on: the user's branches, what they
 * track, and `more`. Not another task's branch or a stranger's, which nobody may have read; nor a
 * copy of the task's own, unless that is the branch that it came from or the default one.
 */
int upstreams_note(const struct worktree *part, strings more, struct error *err);
/* The tips among which its base is to be sought; none if that cannot have moved. */
strings upstreams_candidates(const struct worktree *part);
/* Of the commits that a git job has `found`, and so on the task's word: its base from now on. */
const char *upstreams_choose(const struct worktree *part, strings found);
/* The commit that `commit` of the outermost source has for that submodule; NULL if there is none.
 */
const char *upstreams_recorded(const struct worktree *whole, const struct worktree *part,
			       const char *commit);
