/*
 * An index with conflicts, as trees: one of the paths that have none, and one for each of the three
 * stages. So it travels in the pack, where git checks every path, and no index file that a task
 * wrote is ever read on the host.
 */
#pragma once

#include "worktree/host/repository.h"

enum { STAGES = 4 };

struct index_trees {
	const char *of[STAGES]; /* by stage; NULL for none, which counts as empty */
};

/* The manifest's field for a stage of "began" or "staged". */
const char *conflicts_field(const char *index, int stage);
/* For `git update-index --index-info`: takes every stage of the path out. */
const char *conflicts_removal(const struct repository *source, const char *path);
/* On the host: what makes the one index of the other, for `git update-index --index-info`. */
int conflicts_as_entries(const struct repository *source, struct index_trees from,
			 struct index_trees to, strings *entries, struct error *err);

static inline bool conflicts_exist(struct index_trees trees)
{
	return trees.of[1] || trees.of[2] || trees.of[3];
}
