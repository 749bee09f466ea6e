#include "worktree/host/stores.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"

#include <sys/stat.h>

enum { STORES_MOST = 64 };

static void add_store(const struct repository *repository, strings *stores, const char *path)
{
	ACT_ON_FILES_AS(repository->owner);
	const char *store = path_resolve(path);

	/*
	 * A store is shared with the task, so an alternates file must not name just any folder. If
	 * one is left out that held something, git will say that an object is missing.
	 */
	if (!store || stores->count >= STORES_MOST ||
	    !S_ISDIR(file_mode(AT_FDCWD, path_join(store, "pack"), AT_SYMLINK_NOFOLLOW)))
		return;
	if (!texts_contain(stores->items, stores->count, store))
		APPEND(*stores, store);
}

strings repository_stores(const struct repository *repository)
{
	strings stores = { 0 };
	const char *own = path_join(repository->common_dir, "objects");

	/* A copy of a repository may have lost its empty pack folder. */
	if (text_same(own, path_resolve(own)))
		APPEND(stores, own);
	add_store(repository, &stores, own);
	for (size_t i = 0; i < stores.count; i++) {
		const char *store = stores.items[i];

		FOR_EACH (line, text_lines(repository_file(repository, store, "info/alternates")))
			if ((*line)[0] != '#')
				add_store(repository, &stores,
					  (*line)[0] == '/' ? *line : path_join(store, *line));
	}
	return stores;
}

const char *stores_view(const struct worktree *part)
{
	return path_join(worktree_origin(part), "objects");
}

strings stores_lent(const struct worktree *part)
{
	strings stores = { 0 };

	if (part->lending != LEND_SOURCE)
		APPEND(stores, stores_view(part));
	if (part->lending != LEND_VIEW)
		strings_extend(&stores, repository_stores(&part->source).items);
	return stores;
}
