/* Where a task works, and the part of the mount plan that shows it. */
#pragma once

#include "policy/plan/layout.h"
#include "policy/policy.h"
#include "worktree/git_order.h"
#include "worktree/in_place/in_place.h"

typedef LIST(struct in_place *) place_list;

void place_list_add(place_list *list, struct in_place *place);

/* One of the first two is set, or neither for --no-workspace. Others ask the functions below. */
struct workspace {
	const struct worktree *worktree;
	struct in_place *in_place;
	place_list guarded;	       /* more of the user's folders: see task/work/guarded.h */
	const struct worktree *joined; /* their private git directories, and that of `in_place` */
};

/* `in_place`, if there is one, and then `guarded`. */
place_list workspace_places(struct workspace workspace);
/* The protection of the first of them, which knows the user's files in them all; or NULL. */
const struct protection *workspace_all_known(struct workspace workspace);
/* Its top, unless the task has that only where a grant puts it; or NULL. */
const char *workspace_inner_top(struct workspace workspace);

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
/* Once the grants are: the private git directories of the checkouts that they show. */
int workspace_cover_mounted(struct layout *layout, struct workspace workspace, struct error *err);
/* Once everything is shared: what the workspace hides and guards, under every name. */
void workspace_enclose(struct layout *layout, struct workspace workspace,
		       const struct policy *policy);
/* For the processes that check a worktree out and pack it. */
int workspace_share_with_git_job(struct layout *layout, const struct git_order *order,
				 struct error *err);
