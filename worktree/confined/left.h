/* Confined: the manifest's "left", which common/fate.h describes. */
#pragma once

#include "common/fate.h"
#include "worktree/worktree.h"

struct left_path {
	const char *path; /* as the job sees it: within INNER_WORK, INNER_GIT or INNER_HOME */
	enum fate fate;
	const char *why;
	bool retry;
};

typedef LIST(struct left_path) left_list;

/* Of several findings for one path, the most careful one counts. */
void left_note(left_list *left, const char *path, enum fate fate);
void left_unsaved(left_list *left, const char *path, const char *why);
/* Unsaved, because saving it was tried and failed. */
void left_failed(left_list *left, const char *path, const char *why);

/* Sorted by path, and in at most 8 MiB: past that, folders stand for what is in them. */
json_t *left_as_json(left_list left, const struct worktree *worktree);
