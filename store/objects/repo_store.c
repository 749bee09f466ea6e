#include "store/objects/repo_store.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/signals.h"
#include "base/text.h"
#include "common/progress.h"
#include "common/remove.h"
#include "common/sha256.h"
#include "store/objects/layers.h"
#include "store/objects/lfs_view.h"

#include <sys/file.h>
#include <sys/stat.h>

/* Less than the reaper allows a launch. */
#define LOCK_WAIT MINUTES(50)
#define KEPT_FOR DAYS(1)

enum { DIGEST_DIGITS = 32, LOCK_PAUSE_MOST = 32 };

const char *repo_store_digest(const char *text)
{
	return pool_slice(sha256_of(text), DIGEST_DIGITS);
}

struct repo_store repo_store_of(const struct state *state, const struct worktree *part)
{
	const struct repository *source = &part->source;
	const char *key = pool_format("%u %s %s", source->owner.uid, source->object_format,
				      source->common_dir);

	return (struct repo_store){
		.part = part,
		.path = pool_format("%s/" STORES_FOLDER "/%s", state->path, repo_store_digest(key)),
		.lock = -1,
	};
}

/* Returns 1, or 0 if another process holds it or has just deleted the store. */
static int try_lock(struct repo_store *store)
{
	const char *path = path_join(store->path, STORE_LOCK);
	autoclose int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (lock < 0)
		return errno == ENOENT ? 0 : -1;
	if (flock(lock, LOCK_EX | LOCK_NB) < 0)
		return errno == EWOULDBLOCK ? 0 : -1;

	autoclose int present = open(path, O_PATH | O_CLOEXEC);

	if (present < 0 || !are_one_file(lock, present))
		return 0;
	store->lock = take_fd(&lock);
	return 1;
}

int repo_store_lock(struct repo_store *store, struct error *err)
{
	int64_t deadline = clock_now() + LOCK_WAIT;

	for (int pause = 1; store->lock < 0; pause += pause < LOCK_PAUSE_MOST) {
		int taken = make_folders(store->path, 0700) < 0 ? -1 : try_lock(store);

		if (taken < 0)
			return fail_errno(err, "cannot lock %s", store->path);
		if (taken)
			break;
		if (clock_now() > deadline)
			return fail(err, "another launch keeps %s locked; let it go on, or end it",
				    store->path);
		progress_wait(-1, clock_now() + pause);
		TRY(signals_check(err));
	}
	return 0;
}

void repo_store_unlock(struct repo_store *store)
{
	close_fd(&store->lock);
}

static bool is_kept(const char *name, strings packs)
{
	if (text_after(name, "pack-")) {
		const char *suffix = name + strcspn(name, ".");

		/* A draft has a second suffix. */
		return strings_contain(packs, pool_slice(name, (size_t)(suffix - name))) &&
		       strrchr(name, '.') == suffix;
	}
	return text_equal(name, STORE_LOCK) || text_equal(name, LAYERS_FILE) ||
	       text_after(name, STAGED_PREFIX) || text_after(name, LFS_PREFIX);
}

void repo_store_sweep(const struct repo_store *store, strings layer_packs)
{
	strings packs = layer_packs;
	strings names = names_in(AT_FDCWD, store->path);

	UNSHARE(packs);
	FOR_EACH (name, names) {
		const char *text = text_after(*name, STAGED_PREFIX)
					   ? read_link(AT_FDCWD, path_join(store->path, *name))
					   : NULL;

		if (text)
			strings_extend(&packs, text_words(text).items);
	}
	strings_sort_unique(&packs);
	FOR_EACH (name, names)
		if (!is_kept(*name, packs))
			remove_tree(AT_FDCWD, path_join(store->path, *name));
}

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

	if (try_lock(&store) <= 0)
		return;
	layers_read(path, false, &layers);

	strings names = names_in(AT_FDCWD, path);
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

bool repo_store_remove(const char *path, bool dry)
{
	autounlock struct repo_store store = { .path = path, .lock = -1 };

	if (try_lock(&store) <= 0 || (!dry && lfs_view_sweep(&store)))
		return false;
	if (!dry)
		delete_store(&store, names_in(AT_FDCWD, path));
	return true;
}

void stores_collect(const struct state *state)
{
	const char *folder = path_join(state->path, STORES_FOLDER);

	FOR_EACH (name, names_in(AT_FDCWD, folder))
		collect(path_join(folder, *name));
}
