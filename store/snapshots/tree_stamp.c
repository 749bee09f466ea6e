#include "store/snapshots/tree_stamp.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "common/file_clock.h"
#include "common/progress.h"
#include "store/snapshots/layer_files.h"
#include "worktree/host/copy.h"

#include <sha2.h>
#include <sys/stat.h>

struct stamping {
	struct tree_stamp stamp;
	SHA2_CTX hash;
	bool is_incomplete;
};

static void visit(struct stamping *work, int parent, const char *name, int depth)
{
	struct stat about;

	if (fstatat(parent, name, &about, AT_SYMLINK_NOFOLLOW) < 0) {
		work->is_incomplete |= errno != ENOENT;
		return;
	}

	const int64_t facts[] = { (int64_t)about.st_ino, about.st_size,
				  nanoseconds_of(about.st_ctim) };

	/* A new name changes its folder. */
	SHA256Update(&work->hash, (const uint8_t *)facts, sizeof facts);
	work->stamp.entries++;
	work->stamp.bytes += about.st_size;
	if (time_is_before(work->stamp.newest, about.st_mtim))
		work->stamp.newest = about.st_mtim;
	if (work->stamp.changed < facts[2])
		work->stamp.changed = facts[2];
	if (!S_ISDIR(about.st_mode))
		return;

	autoclosedir DIR *listing = depth > LAYER_DEPTH_MOST ? NULL : open_listing(parent, name);

	progress_tick(NO_DEADLINE);
	work->is_incomplete |= !listing;
	FOR_EACH_ENTRY (entry, listing)
		visit(work, dirfd(listing), entry->d_name, depth + 1);
}

struct tree_stamp tree_stamp(const char *path)
{
	struct stamping work = { 0 };
	char *digest = pool_zeroed(SHA256_DIGEST_STRING_LENGTH);

	SHA256Init(&work.hash);
	visit(&work, AT_FDCWD, path, 0);
	SHA256End(&work.hash, digest);
	work.stamp.digest = work.is_incomplete ? random_hex(32) : digest;
	return work.stamp;
}
