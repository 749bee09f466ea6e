#include "worktree/in_place/conflicts.h"

#include "base/path.h"
#include "base/text.h"
#include "worktree/confined/git.h"
#include "worktree/confined/leftovers.h"
#include "worktree/host/changes.h"

#include <stdlib.h>
#include <unistd.h>

const char *conflicts_field(const char *index, int stage)
{
	return stage ? pool_format("%s_%d", index, stage) : index;
}

static const char *path_of(const char *entry)
{
	return entry + strcspn(entry, "\t") + 1;
}

/* Takes every stage of the path out. */
static const char *removal_of(const struct repository *source, const char *path)
{
	return pool_format("000000 %0*d\t%s", (int)strlen(changes_empty_tree(source)), 0, path);
}

static const char *tree_after(strings entries)
{
	struct error ignored;

	return confined_git_feed(ARGUMENTS("update-index", "-z", "--index-info"), entries,
				 &ignored) < 0
		       ? NULL
		       : confined_git_ask(ARGUMENTS("write-tree", "--missing-ok"));
}

struct index_trees conflicts_split(const struct repository *source, const char *index)
{
	const char *copy = path_join(getenv("GIT_DIR"), "index");
	struct index_trees trees = { 0 };
	strings entries[STAGES] = { 0 };
	strings unmerged;
	struct error ignored;

	unlink(copy);
	trees.of[0] = leftovers_of_index(index);
	if (trees.of[0] ||
	    confined_git_list(ARGUMENTS("ls-files", "--unmerged", "-z"), '\0', &unmerged,
			      &ignored) < 0 ||
	    !unmerged.count)
		return trees;
	/* Each is "MODE OBJECT STAGE\tPATH". */
	FOR_EACH (entry, unmerged) {
		const char *path = path_of(*entry);
		const char *stage = path - strlen("1\t");

		APPEND(entries[0], removal_of(source, path));
		APPEND(entries[(unsigned)(*stage - '0') % STAGES],
		       pool_format("%.*s\t%s", (int)(stage - *entry) - 1, *entry, path));
	}
	for (int stage = 0; stage < STAGES; stage++) {
		if (entries[stage].count && !(trees.of[stage] = tree_after(entries[stage])))
			return (struct index_trees){ 0 };
		unlink(copy);
	}
	return trees;
}

static int list_changes(const struct repository *source, const char *from, const char *to,
			strings *entries, struct error *err)
{
	from = from ? from : changes_empty_tree(source);
	to = to ? to : changes_empty_tree(source);
	return text_equal(from, to) ? 0 : changes_as_entries(source, from, to, entries, err);
}

int conflicts_as_entries(const struct repository *source, struct index_trees from,
			 struct index_trees to, strings *entries, struct error *err)
{
	strings changes = { 0 };
	strings paths = { 0 };

	if (!to.of[0])
		return 0;
	for (int stage = 1; stage < STAGES; stage++)
		TRY(list_changes(source, from.of[stage], to.of[stage], &changes, err));
	FOR_EACH (change, changes)
		APPEND(paths, path_of(*change));
	strings_sort_unique(&paths);
	FOR_EACH (path, paths)
		APPEND(*entries, removal_of(source, *path));
	TRY(list_changes(source, from.of[0], to.of[0], entries, err));
	for (int stage = 1; stage < STAGES; stage++) {
		strings all = { 0 };

		TRY(list_changes(source, NULL, to.of[stage], &all, err));
		FOR_EACH (entry, all)
			if (strings_contain(paths, path_of(*entry)))
				APPEND(*entries,
				       pool_format("%.*s %d\t%s", (int)strcspn(*entry, "\t"),
						   *entry, stage, path_of(*entry)));
	}
	return 0;
}
