/*
 * On the host: how many files the saved work of tasks changes, and whether it is merged, for a
 * listing. It runs git a fixed number of times, however many tasks there are. The tests are those
 * of merged.h, which looks further back and is what decides on a deletion.
 */
#pragma once

#include "worktree/host/repository.h"

struct standing {
	const char *ref; /* in full */
	const char *commit;
	const char *base; /* NULL if the repository had no commit */
	/* The answer, if git could give one: */
	bool is_known;
	bool is_merged;
	int64_t files;
};

typedef LIST(struct standing) standings;

void standings_find(const struct repository *source, standings all);
