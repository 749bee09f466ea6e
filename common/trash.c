#include "common/trash.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/process.h"
#include "base/signals.h"
#include "base/spawn.h"
#include "common/child.h"
#include "common/remove.h"

#include <poll.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { ON_THE_SPOT_MOST = 5000, DEPTH_MOST = 64, LOCK_PAUSE = 20, NICENESS = 10 };

static size_t deleted_on_the_spot;
static bool is_bypassed;

void trash_bypass(void)
{
	is_bypassed = true;
}

/* Takes each entry below `name` from `left`. Returns false as soon as that is not enough. */
static bool fits(int parent, const char *name, int depth, size_t *left)
{
	autoclosedir DIR *listing = open_listing(parent, name);

	FOR_EACH_ENTRY (entry, listing) {
		if (!*left || depth > DEPTH_MOST)
			return false;
		--*left;
		if ((entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) &&
		    !fits(dirfd(listing), entry->d_name, depth + 1, left))
			return false;
	}
	return true;
}

static int open_trash(const struct state *state)
{
	return open_without_links(state->folder, TRASH_FOLDER, O_RDONLY | O_DIRECTORY, 0);
}

static int move_to_trash(const struct state *state, int folder, const char *name)
{
	POOL_SCOPE;

	mkdirat(state->folder, TRASH_FOLDER, 0700);

	autoclose int trash = open_trash(state);

	return trash < 0 ? -1 : renameat(folder, name, trash, random_hex(32));
}

int trash_remove(const struct state *state, int folder, const char *name)
{
	size_t left = ON_THE_SPOT_MOST - deleted_on_the_spot;

	if (is_bypassed || fits(folder, name, 0, &left)) {
		deleted_on_the_spot = ON_THE_SPOT_MOST - left;
		return remove_tree(folder, name);
	}
	/* A full disk may have no room for the new name. */
	if (move_to_trash(state, folder, name) < 0)
		return remove_tree(folder, name);
	trash_empty_later(state);
	return 0;
}

static bool is_empty(int trash)
{
	autoclosedir DIR *listing = open_listing(trash, ".");

	return !listing || !next_entry(listing);
}

/* Where a folder cannot have a lock, two processes at once do no harm. */
static bool take_lock(int trash)
{
	return flock(trash, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

/* Whoever adds to it while we have the lock starts no process, so we look again without. */
static int empty_locked(const struct state *state, int trash, struct error *err)
{
	int result = 0;

	do {
		FOR_EACH (name, names_in(trash, "."))
			if (remove_tree(trash, *name) < 0)
				result = fail_errno(err, "cannot delete %s/" TRASH_FOLDER "/%s",
						    state->path, *name);
		flock(trash, LOCK_UN);
	} while (result == 0 && !is_empty(trash) && take_lock(trash));
	return result;
}

int trash_empty(const struct state *state, int64_t patience, struct error *err)
{
	autoclose int trash = open_trash(state);
	int64_t deadline = clock_now() + patience;

	if (trash < 0)
		return 0;
	while (!take_lock(trash)) {
		if (clock_now() >= deadline)
			return 0;
		poll(NULL, 0, LOCK_PAUSE);
	}
	return empty_locked(state, trash, err);
}

/* As nobody's child, with none of the caller's pipes, locks or folders. It inherits the lock. */
static int start_emptying(const struct state *state, int trash, struct error *err)
{
	if (process_detach(&trash, 1) < 0 || chdir("/") < 0)
		return fail_errno(err, "cannot detach");
	if (fork() != 0)
		return 0;
	signals_reset();
	setpriority(PRIO_PROCESS, 0, NICENESS);
	TRY(spawn_settle("cordon-trash", err));
	return empty_locked(state, trash, err);
}

void trash_empty_later(const struct state *state)
{
	autoclose int trash = open_trash(state);
	struct error err = { 0 };

	if (trash >= 0 && !is_empty(trash) && take_lock(trash))
		IN_CHILD("the deletion", start_emptying(state, trash, &err), &err);
}
