/* What imported commits change, as git on the host tells it. The task has no say in this. */
#pragma once

#include "common/flagged.h"
#include "worktree/host/repository.h"

struct changes {
	strings paths;	 /* sorted; a rename is both of its names */
	strings flagged; /* those of common/flagged.h, for people: "ci.yml (CI)" */
};

/* What stands for the base of a commit that has none. */
const char *changes_empty_tree(const struct repository *source);
/*
 * Where `commit` parts from the history of `others`: the merge bases, of which there can be
 * several, or else the empty tree.
 */
int changes_bases(const struct repository *source, const char *commit, strings others,
		  strings *bases, struct error *err);
/* What differs between `commit` and any of `bases`. Fails past `most` bytes of paths. */
int changes_find(const struct repository *source, strings bases, const char *commit, size_t most,
		 struct flag_rules rules, struct changes *changes, struct error *err);
/*
 * What makes the tree `to` of `from`, each as "MODE OBJECT\tPATH"; the mode 000000 deletes. NULL is
 * the empty tree.
 */
int changes_as_entries(const struct repository *source, const char *from, const char *to,
		       strings *entries, struct error *err);
/* git diff-tree with `format`, such that no attribute or setting keeps a change out of it. */
struct program changes_git(const struct repository *source, const char *const *format,
			   const char *base, const char *commit);
