/*
 * Confined: finds the files that a task's own git has committed or staged past their filter, with
 * the filter switched off or the attribute taken away. No pack may have such a blob.
 *
 * A path has a filter if the attributes say so in any new commit, or in one that those build on.
 * Its blob is in order if the source has it, a fetch brought it, the lent filter made it, or it
 * merges such versions. This guards against mistakes: a task can always copy a file to another
 * name.
 */
#pragma once

#include "worktree/worktree.h"

struct unfiltered {
	const struct worktree *worktree;
	const char *base; /* its attributes always count; may be NULL */
	strings fetched;  /* tips of what came from elsewhere */
	strings searched; /* sorted: tips that are passed over */
	/* What was found so far, sorted: */
	strings blobs;
	strings paths;
};

/* Adds what `tips` bring. `known` is what the source has. */
int unfiltered_find(struct unfiltered *search, strings tips, strings known, struct error *err);
/* For a repository of its own: fails if there is any such file. */
int unfiltered_refuse(const struct worktree *worktree, json_t *refs, strings fetched,
		      struct error *err);
