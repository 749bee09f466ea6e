#include "worktree/in_place/conflicts.h"

#include "base/text.h"
#include "worktree/host/changes.h"
#include "worktree/lists.h"

const char *conflicts_field(const char *index, int stage)
{
	return stage ? pool_format("%s_%d", index, stage) : index;
}

const char *conflicts_removal(const struct repository *source, const char *path)
{
	return pool_format("000000 %0*d\t%s", (int)strlen(changes_empty_tree(source)), 0, path);
}

int conflicts_as_entries(const struct repository *source, struct index_trees from,
			 struct index_trees to, strings *entries, struct error *err)
{
	strings changes = { 0 };

	if (!to.of[0])
		return 0;
	for (int stage = 1; stage < STAGES; stage++)
		TRY(changes_as_entries(source, from.of[stage], to.of[stage], &changes, err));

	strings paths = strings_sorted(strings_map(changes, entry_path));

	FOR_EACH (path, paths)
		APPEND(*entries, conflicts_removal(source, *path));
	TRY(changes_as_entries(source, from.of[0], to.of[0], entries, err));
	for (int stage = 1; stage < STAGES; stage++) {
		strings all = { 0 };

		TRY(changes_as_entries(source, NULL, to.of[stage], &all, err));
		FOR_EACH (entry, all)
			if (strings_contain(paths, entry_path(*entry)))
				APPEND(*entries,
				       pool_format("%.*s %d\t%s", (int)strcspn(*entry, "\t"),
						   *entry, stage, entry_path(*entry)));
	}
	return 0;
}
