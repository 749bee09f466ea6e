#include "store/objects/collect.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/remove.h"
#include "store/objects/layers.h"
#include "store/objects/lfs_view.h"

#include <sys/stat.h>
#include <unistd.h>

#define KEPT_FOR DAYS(1)

static bool is_old(const char *path)
{
	struct stat about;

	return lstat(path, &about) == 0 && clock_calendar() - SECONDS(about.st_mtime) > KEPT_FOR;
}

/* To delete it would free no room. */
static bool is_lent(const struct repo_store *store, const struct layers *layers)
{
	struct stat about;

	FOR_EACH (layer, layers->all)
		if (lstat(pool_format("%s/%s.pack", store->path, layer->pack.name), &about) == 0 &&
		    about.st_nlink > 1)
			return true;
	return false;
}

static bool has_lost_its_source(const struct layers *layers)
{
	return !layers->source || (access(layers->source, F_OK) < 0 && errno == ENOENT);
}

/* The lock last, so that no launch is in the folder while it is emptied. */
static void delete_store(const struct repo_store *store, strings names)
{
	unlink(path_join(store->path, LAYERS_FILE));
	FOR_EACH (name, names)
		if (!text_equal(*name, STORE_LOCK))
			remove_tree(AT_FDCWD, path_join(store->path, *name));
	unlink(path_join(store->path, STORE_LOCK));
	rmdir(store->path);
}

static void collect(const char *path)
{
	autounlock struct repo_store store = { .path = path, .lock = -1 };
	struct layers layers;
	strings names = { 0 };

	if (repo_store_try_lock(&store) <= 0)
		return;
	layers_read(path, false, &layers);
	list_folder(AT_FDCWD, path, &names);

	bool is_unused = is_old(path_join(path, STORE_LOCK)) && !is_lent(&store, &layers);

	if (!lfs_view_sweep(&store) && (is_unused || has_lost_its_source(&layers))) {
		delete_store(&store, names);
		return;
	}
	FOR_EACH (name, names)
		if (text_after(*name, STAGED_PREFIX) && is_old(path_join(path, *name)))
			unlink(path_join(path, *name));
	repo_store_sweep(&store, layers_packs(&layers));
}

void stores_collect(const struct state *state)
{
	const char *folder = path_join(state->path, STORES_FOLDER);
	strings names = { 0 };

	list_folder(AT_FDCWD, folder, &names);
	FOR_EACH (name, names)
		collect(path_join(folder, *name));
}
