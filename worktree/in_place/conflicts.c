#include "worktree/in_place/conflicts.h"

#include "base/text.h"
#include "worktree/host/changes.h"

const char *conflicts_field(const char *index, int stage)
{
	return stage ? pool_format("%s_%d", index, stage) : index;
}

static const char *path_of(const char *entry)
{
	return entry + strcspn(entry, "\t") + 1;
}

const char *conflicts_removal(const struct repository *source, const char *path)
{
	return pool_format("000000 %0*d\t%s", (int)strlen(changes_empty_tree(source)), 0, path);
}

int conflicts_as_entries(const struct repository *source, struct index_trees from,
			 struct index_trees to, strings *entries, struct error *err)
{
	strings changes = { 0 };
	strings paths = { 0 };

	if (!to.of[0])
		return 0;
	for (int stage = 1; stage < STAGES; stage++)
		TRY(changes_as_entries(source, from.of[stage], to.of[stage], &changes, err));
	FOR_EACH (change, changes)
		APPEND(paths, path_of(*change));
	strings_sort_unique(&paths);
	FOR_EACH (path, paths)
		APPEND(*entries, conflicts_removal(source, *path));
	TRY(changes_as_entries(source, from.of[0], to.of[0], entries, err));
	for (int stage = 1; stage < STAGES; stage++) {
		strings all = { 0 };

		TRY(changes_as_entries(source, NULL, to.of[stage], &all, err));
		FOR_EACH (entry, all)
			if (strings_contain(paths, path_of(*entry)))
				APPEND(*entries,
				       pool_format("%.*s %d\t%s", (int)strcspn(*entry, "\t"),
						   *entry, stage, path_of(*entry)));
	}
	return 0;
}
