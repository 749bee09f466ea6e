/* Where a task works, and the part of the mount plan that shows it. */
#pragma once

#include "policy/plan/layout.h"
#include "policy/policy.h"
#include "worktree/git_order.h"
#include "worktree/in_place/in_place.h"

/* One of the two is set, or neither for --no-workspace. Others ask the functions below. */
struct workspace {
	const struct worktree *worktree;
	struct in_place *in_place;
};

/* Each of these four is NULL if there is none. */
const char *workspace_top(struct workspace workspace);
const char *workspace_common_dir(struct workspace workspace);
/* The task's private git directory. */
const struct worktree *workspace_git(struct workspace workspace);
const struct protection *workspace_protection(struct workspace workspace);

bool workspace_holds(struct workspace workspace, const char *path);
/* The regular file that the task has at the host's `path` in it, through no link; or -1. */
int workspace_open_file(struct workspace workspace, const char *path);
/* What all the checkouts of one repository have in common; for a plain folder, itself. */
const char *workspace_identity(struct workspace workspace);
/* The parts of the source repository that no task may write to, under any name. */
strings workspace_git_paths(struct workspace workspace);

/* Before any grant is shared. */
int workspace_share(struct layout *layout, struct workspace workspace, struct error *err);
/* Once everything is shared: what the workspace hides and guards, under every name. */
void workspace_enclose(struct layout *layout, struct workspace workspace,
		       const struct policy *policy);
/* For the processes that check a worktree out and pack it. */
int workspace_share_with_git_job(struct layout *layout, const struct git_order *order,
				 struct error *err);
