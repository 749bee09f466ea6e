/*
 * On the host: how many files the saved work of tasks changes, and whether it is merged, for a
 * listing. It runs git a fixed number of times, however many tasks there are. The tests are those
 * of merged.h, which looks further back and is what decides on a deletion.
 */
#pragma once

#include "worktree/worktree.h"

struct standing {
	const char *ref; /* in full */
	const char *commit;
	const struct worktree *worktree;
	/* The answer, if git could give one: */
	bool is_known;
	bool is_merged;
	bool is_surely_unmerged; /* so that merged.h has no further back to look */
	int64_t files;
};

typedef LIST(struct standing) standings;

void standings_find(const struct repository *source, standings all);
