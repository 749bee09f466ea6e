/*
 * Confined: brings the index up to date with the files, whichever of them git cannot add.
 *
 * git compares files' times by whole seconds, so it doubts each file that is no older than the
 * index. After a checkout those can be thousands, which `git add` would read and, as the source's
 * objects are read-only, store anew. A stamp, made when the checkout is done, tells to the
 * nanosecond which of them anything has touched since.
 */
#include "worktree/confined/packing.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "worktree/confined/git.h"
#include "worktree/confined/given.h"
#include "worktree/conventions.h"
#include "worktree/host/copy.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Enough to single out 100 bad files among 100,000. */
enum { ATTEMPTS_MOST = 2500 };

/*
 * Whether git could take the file for unchanged in error. By the change time too, as cp -p and tar
 * set the other back. If both are of a later second than the index, git sees that they differ.
 */
static bool is_racy(const struct stat *file, const struct stat *index)
{
	return MAX(file->st_mtime, file->st_ctime) >= index->st_mtime &&
	       MIN(file->st_mtime, file->st_ctime) <= index->st_mtime;
}

int racy_settle(strings entries, bool is_main, struct error *err)
{
	autoclose int work = open(confined_folder(), O_PATH | O_CLOEXEC);
	strings doubted = { 0 };
	struct stat stamp;
	struct stat written;
	struct stat file;

	if (work < 0 || stat(confined_index(), &written) < 0)
		return 0;
	if (!is_main || stat(INNER_ORIGIN "/" CHECKOUT_STAMP, &stamp) < 0)
		stamp = (struct stat){ 0 };
	FOR_EACH (entry, entries) {
		const char *tab = strchr(*entry, '\t');

		if (tab && !(is_main && given_entry_is_no_work(tab + 1)) &&
		    fstatat(work, tab + 1, &file, AT_SYMLINK_NOFOLLOW) == 0 &&
		    !S_ISDIR(file.st_mode) && is_racy(&file, &written) &&
		    !time_is_before(file.st_ctim, stamp.st_mtim))
			APPEND(doubted, *entry + strlen("H "));
	}
	racy_reassure();
	return confined_stage(doubted, err);
}

void racy_reassure(void)
{
	const struct timespec later[] = { { .tv_nsec = UTIME_OMIT }, { time(NULL) + 2 } };

	utimensat(AT_FDCWD, confined_index(), later, 0);
}

/* Clears up after a git that failed, or that the kernel killed for its size. */
static void recover(void)
{
	unlink(pool_format("%s.lock", confined_index()));
	confined_clear_unfinished();
}

static int attempt(struct program git, int *status, struct error *err)
{
	struct program_result result;

	racy_reassure();
	TRY(program_try(git, &result, err));
	*status = result.status;
	if (*status != 0)
		recover();
	racy_reassure();
	return 0;
}

/* By their times and sizes alone, so that no file is read. */
static int list_stale(strings scope, strings spared, strings *stale, struct error *err)
{
	strings words = CONCAT(
		ARGUMENTS("diff-files", "--name-only", "--ignore-submodules=dirty", "-z", "--"),
		scope.items);
	strings paths;

	TRY(confined_list(confined_git(words.items), '\0', &paths, err));
	FOR_EACH (path, paths)
		if (!strings_contain(spared, pool_format("%s/", *path)))
			APPEND(*stale, *path);
	strings_sort_unique(stale);
	return 0;
}

/* The large halves first, so that what the limit cuts off is little. */
static int add_by_halves(strings paths, struct error *err)
{
	LIST(strings) batches = { 0 };

	APPEND(batches, paths);
	for (size_t i = 0; i < batches.count && i < ATTEMPTS_MOST; i++) {
		strings batch = batches.items[i];
		size_t half = batch.count / 2;
		struct program git =
			GIT("update-index", "--add", "--remove", "--replace", "-z", "--stdin");
		int status;

		program_feed(&git, batch);
		TRY(attempt(git, &status, err));
		if (status == 0 || !half)
			continue;
		APPEND(batches, (strings){ .items = batch.items, .count = half });
		APPEND(batches,
		       (strings){ .items = batch.items + half, .count = batch.count - half });
	}
	return 0;
}

int adding_list_untracked(strings scope, strings *paths, struct error *err)
{
	strings words = CONCAT(ARGUMENTS("ls-files", "--others", "--exclude-standard", "-z", "--"),
			       scope.items);

	return confined_list(confined_git(words.items), '\0', paths, err);
}

static int add_what_is_left(strings scope, strings spared, struct error *err)
{
	strings paths = { 0 };
	strings untracked;

	TRY(list_stale(scope, spared, &paths, err));
	TRY(adding_list_untracked(scope, &untracked, err));
	FOR_EACH (path, untracked)
		if (!text_ends_with(*path, "/"))
			APPEND(paths, *path);
	return paths.count ? add_by_halves(paths, err) : 0;
}

int adding_all(strings scope, strings spared, strings *stale, struct error *err)
{
	/* To look ahead, git starts threads by the size of the index, however small the scope. */
	bool is_whole = text_equal(scope.items[0], WHOLE_SCOPE);
	strings words =
		CONCAT(is_whole ? NULL : ARGUMENTS("-c", "core.preloadIndex=false"),
		       ARGUMENTS("add", "--all", "--sparse", "--ignore-errors", "--"), scope.items);
	int status;

	strings_sort_unique(&spared);
	/* git would look into each with the configuration that the task left there. */
	FOR_EACH (folder, spared)
		APPEND(words,
		       pool_format(":(exclude,literal)%.*s", (int)strlen(*folder) - 1, *folder));
	TRY(attempt(confined_git(words.items), &status, err));
	if (status == 0)
		return 0;
	/* With 1 it has passed over some files. With any other it has given up, and added none. */
	if (status != 1)
		TRY(add_what_is_left(scope, spared, err));
	return list_stale(scope, spared, stale, err);
}
