#include "worktree/host/shelter.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "common/child.h"
#include "common/remove.h"
#include "worktree/host/empty_refs.h"
#include "worktree/host/lfs.h"
#include "worktree/host/quarantine.h"

#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>

#define SHELTER_WAIT MINUTES(1)
/* The user's git may lock the task's branch too, but not for that long. */
#define BRANCH_LOCK_AGE SECONDS(10)

enum { LOOK_PAUSE = 10, DEPTH_MOST = 32 };

static int open_folder(const char *folder)
{
	return open_without_links(AT_FDCWD, folder, O_RDONLY | O_DIRECTORY, 0);
}

static int run_apart(struct program git, int lock, struct error *err)
{
	if (process_detach(&lock, 1) < 0)
		return fail_errno(err, "cannot detach git");
	return program_run(git, NULL, err);
}

int shelter_run(const char *folder, struct program git, struct error *err)
{
	autoclose int lock = open_folder(folder);

	/* A child shares this kind of lock. Where a folder cannot have one, git still finishes. */
	if (lock >= 0)
		flock(lock, LOCK_SH);
	return IN_CHILD("git", run_apart(git, lock, err), err);
}

int shelter_await(const char *folder, struct error *err)
{
	autoclose int lock = open_folder(folder);
	int64_t deadline = clock_now() + SHELTER_WAIT;

	while (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
		if (clock_now() > deadline)
			return fail(err, "a git that was started for %s is still running", folder);
		poll(NULL, 0, LOOK_PAUSE);
	}
	return 0;
}

static void clear_locks(int parent, const char *path, int depth)
{
	autoclose int folder = open_without_links(parent, path, O_RDONLY | O_DIRECTORY, 0);

	if (folder < 0 || depth > DEPTH_MOST)
		return;
	FOR_EACH (name, names_in(folder, "."))
		if (text_ends_with(*name, ".lock"))
			unlinkat(folder, *name, 0);
		else
			clear_locks(folder, *name, depth + 1);
	/* It goes only if it is empty. */
	unlinkat(parent, path, AT_REMOVEDIR);
}

/* These are left only when git died too: in a power cut, or with its whole cgroup. */
static void clear_part(const struct worktree *part)
{
	const char *common = part->source.common_dir;
	const char *branch_lock = pool_format("%s/refs/heads/%s.lock", common, part->branch);
	struct stat about;
	ACT_ON_FILES_AS(part->source.owner);

	/* git could not delete an empty pin. Other tasks' refs are the reaper's to mend. */
	empty_refs_remove(common, path_join(worktree_ref_space(part), "base"));
	clear_locks(AT_FDCWD, path_join(common, worktree_ref_space(part)), 0);
	if (lstat(branch_lock, &about) == 0 &&
	    clock_calendar() - SECONDS(about.st_mtime) > BRANCH_LOCK_AGE)
		unlink(branch_lock);
	remove_tree(AT_FDCWD, quarantine_path(part));
	unlink(lfs_draft(part));
}

void shelter_clear(const struct worktree *worktree)
{
	FOR_EACH_PART (part, worktree)
		if (worktree_check_source(part, IGNORED) == 0)
			clear_part(part);
}
