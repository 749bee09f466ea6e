#include "worktree/host/stale_locks.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/text.h"
#include "common/patterns.h"

enum { DEPTH_MOST = 64 };

/* A task may keep files of its own in a git directory, and a Cargo.lock is no lock. */
enum place {
	ELSEWHERE,
	GIT_DIR,
	GITS_OWN,
	ABOVE_GIT_DIRS, /* a submodule's name may have slashes */
};

static enum place place_within(enum place parent, const char *name)
{
	if (parent != GIT_DIR)
		return parent;
	if (name_matches(name,
			 "info logs objects rebase-apply rebase-merge refs reftable sequencer"))
		return GITS_OWN;
	return name_matches(name, "modules worktrees") ? ABOVE_GIT_DIRS : ELSEWHERE;
}

static void clear(int parent, const char *name, enum place place, int depth)
{
	autoclosedir DIR *listing =
		place == ELSEWHERE || depth > DEPTH_MOST ? NULL : open_listing(parent, name);

	if (!listing)
		return;
	if (place == ABOVE_GIT_DIRS && file_exists(dirfd(listing), "HEAD"))
		place = GIT_DIR;
	FOR_EACH_ENTRY (entry, listing) {
		if (place != ABOVE_GIT_DIRS && (text_ends_with(entry->d_name, ".lock") ||
						text_equal(entry->d_name, "packed-refs.new")))
			unlinkat(dirfd(listing), entry->d_name, 0);
		else if (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN)
			clear(dirfd(listing), entry->d_name, place_within(place, entry->d_name),
			      depth + 1);
	}
}

void stale_locks_clear(int task_folder)
{
	clear(task_folder, "git", GIT_DIR, 0);
}
