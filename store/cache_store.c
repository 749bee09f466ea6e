#include "store/cache_store.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/sha256.h"
#include "common/trash.h"

#include <sys/stat.h>

#define CACHES CACHES_FOLDER
#define LABEL "repository"
#define CLEARED ".cleared-"

enum { KEY_DIGITS = 32, LOCK_DIGITS = 15, MEASURE_DEPTH_MOST = 64, BLOCK_BYTES = 512 };

struct stored_cache cache_store_locate(const char *name, const char *repository)
{
	return (struct stored_cache){
		pool_format("%s-%.*s", name, KEY_DIGITS, sha256_of(repository)), name, repository
	};
}

static const char *part_name(const char *part)
{
	char *name = pool_format("home_%.*s", (int)strlen(part) - text_ends_with(part, "/"), part);

	for (char *slash = name; (slash = strchr(slash, '/'));)
		*slash = '_';
	return name;
}

const char *cache_store_part(const struct state *state, const struct stored_cache *cache,
			     const char *part)
{
	return pool_format("%s/" CACHES "/%s/%s", state->path, cache->folder, part_name(part));
}

/* Opens a folder or a plain file, which is made if need be. A link in its place is an error. */
static int open_made(int parent, const char *name, bool folder)
{
	if ((folder ? mkdirat(parent, name, 0700) : mknodat(parent, name, S_IFREG | 0600, 0)) < 0 &&
	    errno != EEXIST)
		return -1;
	return open_without_links(parent, name, O_PATH | (folder ? O_DIRECTORY : 0), 0);
}

static int lock(int caches, const struct stored_cache *cache, int command, short type)
{
	/* Never closed, as that would drop every lock of this process. */
	static int file = -1;
	struct flock byte = { .l_type = type, .l_len = 1 };

	if (file < 0)
		file = open_without_links(caches, "lock", O_RDWR | O_CREAT, 0600);
	TRY(file);
	byte.l_start = strtoll(pool_slice(sha256_of(cache->folder), LOCK_DIGITS), NULL, 16);
	return fcntl(file, command, &byte);
}

/* The last task may have taken every permission off it. */
static int ready_part(int cache, const char *part)
{
	bool folder = text_ends_with(part, "/");
	autoclose int fd = open_made(cache, part_name(part), folder);

	return fd < 0 ? -1 : chmod(pool_format("/proc/self/fd/%d", fd), folder ? 0700 : 0600);
}

static int hold(const struct state *state, const struct stored_cache *cache,
		const char *const *parts)
{
	autoclose int caches = open_made(state->folder, CACHES, true);

	TRY(caches);
	TRY(lock(caches, cache, F_SETLKW, F_RDLCK));

	autoclose int folder = open_made(caches, cache->folder, true);

	TRY(folder);
	if (utimensat(folder, LABEL, NULL, AT_SYMLINK_NOFOLLOW) < 0)
		TRY(replace_file(folder, LABEL, cache->repository));
	for (; *parts; parts++)
		TRY(ready_part(folder, *parts));
	return 0;
}

int cache_store_hold(const struct state *state, const struct stored_cache *cache,
		     const char *const *parts, struct error *err)
{
	if (hold(state, cache, parts) < 0)
		return fail_errno(err, "cannot prepare %s/" CACHES "/%s", state->path,
				  cache->folder);
	return 0;
}

static int make_below(int parent, const char *const *names, bool folder)
{
	autoclose int made = open_made(parent, names[0], folder || names[1]);
	struct stat about;

	TRY(made);
	if (names[1])
		return make_below(made, names + 1, folder);
	TRY(fstat(made, &about));
	errno = EISDIR;
	return S_ISDIR(about.st_mode) == folder ? 0 : -1;
}

int cache_store_make_point(const char *root, const char *path, bool folder)
{
	autoclose int top = open_directory(AT_FDCWD, root);
	strings names = text_pieces(path, '/');

	TRY(top);
	return names.count ? make_below(top, names.items, folder) : 0;
}

int cache_store_list(const struct state *state, stored_caches *caches, struct error *err)
{
	strings names = { 0 };

	TRY(state_list(state, CACHES, &names, err));
	FOR_EACH (name, names) {
		const char *label = pool_format(CACHES "/%s/" LABEL, *name);
		const char *repository = read_file(state->folder, label, KIB(8), NULL);
		const char *dash = strrchr(*name, '-');
		struct stat about;

		if (repository && dash && !text_after(*name, CLEARED) &&
		    fstatat(state->folder, label, &about, 0) == 0)
			APPEND(*caches, (struct stored_cache){
						*name, pool_slice(*name, (size_t)(dash - *name)),
						repository, SECONDS(about.st_mtime) });
	}
	return 0;
}

static int64_t measure(int parent, const char *name, int depth)
{
	struct stat about;

	if (fstatat(parent, name, &about, AT_SYMLINK_NOFOLLOW) < 0)
		return 0;

	int64_t bytes = about.st_blocks * BLOCK_BYTES;
	bool enter = S_ISDIR(about.st_mode) && depth < MEASURE_DEPTH_MOST;
	autoclosedir DIR *listing = enter ? open_listing(parent, name) : NULL;

	FOR_EACH_ENTRY (entry, listing)
		bytes += measure(dirfd(listing), entry->d_name, depth + 1);
	return bytes;
}

int64_t cache_store_bytes(const struct state *state, const struct stored_cache *cache)
{
	return measure(state->folder, path_join(CACHES, cache->folder), 0);
}

bool cache_store_is_in_use(const struct state *state, const struct stored_cache *cache)
{
	autoclose int caches = open_directory(state->folder, CACHES);

	return lock(caches, cache, F_SETLK, F_WRLCK) < 0 ||
	       lock(caches, cache, F_SETLK, F_UNLCK) < 0;
}

/* It is only moved aside under the lock, so that no launch has to wait for the deletion. */
int cache_store_clear(const struct state *state, const struct stored_cache *cache,
		      struct error *err)
{
	autoclose int caches = open_directory(state->folder, CACHES);
	int result = caches < 0 ? -1 : lock(caches, cache, F_SETLK, F_WRLCK);

	if (result < 0 && errno == EAGAIN)
		return fail(err, "a task is using the cache %s of %s; 'cordon ps' lists the tasks",
			    cache->name, cache->repository);
	if (result == 0)
		result = renameat(caches, cache->folder, caches,
				  pool_format(CLEARED "%s", random_hex(KEY_DIGITS)));
	if (result < 0)
		error_set(err, STATUS_FAILED, errno, "cannot clear %s/" CACHES "/%s", state->path,
			  cache->folder);
	lock(caches, cache, F_SETLK, F_UNLCK);
	return result;
}

int cache_store_sweep(const struct state *state, struct error *err)
{
	autoclose int caches = open_directory(state->folder, CACHES);
	strings names = { 0 };

	TRY(state_list(state, CACHES, &names, err));
	FOR_EACH (name, names)
		if (text_after(*name, CLEARED) && trash_remove(state, caches, *name) < 0)
			return fail_errno(err, "cannot delete %s/" CACHES "/%s", state->path,
					  *name);
	return 0;
}
