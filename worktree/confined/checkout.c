#include "worktree/confined/jobs.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "worktree/confined/found_files.h"
#include "worktree/confined/git.h"
#include "worktree/confined/refilter.h"
#include "worktree/host/drivers.h"
#include "worktree/host/user_rules.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static int overlook_paths(strings tracked, struct error *err)
{
	return confined_feed(GIT("update-index", "--skip-worktree", "-z", "--stdin"), tracked, err);
}

/*
 * Whenever git writes the index, it cleans each file that is no older than the last one, even one
 * that it overlooks. That would fail for a file that the user's git wrote in this very second.
 */
static void outwait_users_index(void)
{
	struct stat index;
	struct timespec now;

	while (stat(INNER_ORIGIN "/index", &index) == 0 &&
	       clock_gettime(CLOCK_REALTIME_COARSE, &now) == 0 && index.st_mtime == now.tv_sec)
		poll(NULL, 0, 10);
}

static int overlook(const struct worktree *worktree, strings hidden, struct error *err)
{
	strings filters = worktree->snapshot.withheld_filters;
	strings tracked;

	FOR_EACH (path, hidden) {
		if (!path_beneath(*path, worktree->source.top))
			continue;

		const char *pathspec =
			pool_format(":(literal)%s", path_below(*path, worktree->source.top) + 1);

		TRY(confined_list(GIT("ls-files", "-z", "--", pathspec), '\0', &tracked, err));
		TRY(overlook_paths(tracked, err));
	}
	if (!git_kind(worktree)->shares_index || !filters.count)
		return 0;
	TRY(confined_list(GIT("ls-files", "-z"), '\0', &tracked, err));
	TRY(drivers_select(confined_git(DRIVERS_QUESTION), filters, &tracked, err));
	if (tracked.count)
		outwait_users_index();
	return overlook_paths(tracked, err);
}

/* Files are written by the attributes that they will be saved by, and at first with no filter. */
static int override_settings(strings filters, struct error *err)
{
	strings pairs = CONCAT(ARGUMENTS("core.attributesFile", INNER_ORIGIN "/" USER_ATTRIBUTES,
					 "submodule.recurse", "false"));

	FOR_EACH (name, filters)
		strings_extend(&pairs,
			       ARGUMENTS(pool_format("filter.%s.clean", *name), "",
					 pool_format("filter.%s.smudge", *name), "",
					 pool_format("filter.%s.required", *name), "false"));

	strings variables = list_of(pool_format("GIT_CONFIG_COUNT=%zu", pairs.count / 2));

	/* Not -c, which cannot take a filter with "=" in its name. */
	for (size_t i = 0; i < pairs.count; i++)
		APPEND(variables, pool_format("GIT_CONFIG_%s_%zu=%s", i % 2 ? "VALUE" : "KEY",
					      i / 2, pairs.items[i]));
	return confined_export(variables.items, err);
}

/* git cleans files too when it writes the index, and would give up if a filter failed at that. */
static int write_smudged(strings paths, struct error *err)
{
	TRY(confined_export(ARGUMENTS(ONLY_SMUDGE "=yes"), err));

	int result = confined_feed(
		GIT("-c", JOB_FILTERS, "checkout-index", "--force", "-u", "-z", "--stdin"), paths,
		err);

	unsetenv(ONLY_SMUDGE);
	return result;
}

static int list_smudged(strings *paths, struct error *err)
{
	strings filters = refilter_list_smudging();

	*paths = (strings){ 0 };
	if (!filters.count)
		return 0;
	TRY(confined_list(GIT("ls-files", "-z"), '\0', paths, err));
	return drivers_select(confined_git(DRIVERS_QUESTION), filters, paths, err);
}

/* Once all files are there, since a filter may be a script among them. NULL stands for all. */
static int smudge(const strings *written, struct error *err)
{
	strings present = { 0 };
	strings paths;

	TRY(list_smudged(&paths, err));
	if (written)
		paths = list_among(paths, strings_sorted(*written));
	/* git writes no file that looks unchanged, and a sparse checkout lacks some. */
	FOR_EACH (path, paths)
		if (unlink(path_join(INNER_WORK, *path)) == 0)
			APPEND(present, *path);
	return present.count ? write_smudged(present, err) : 0;
}

/* With a commit to come `from`, git looks only at the files that differ. */
static int read_tree(const char *from, struct error *err)
{
	/* A file whose LFS object the source lacks stays a pointer. */
	struct program git = GIT("-c", "checkout.workers=0", "-c", "lfs.skipdownloaderrors=true",
				 "-c", "lfs.transfer.maxretries=1", "read-tree", "-v", "--reset",
				 "-u", from ?: "HEAD", from ? "HEAD" : NULL);

	git.output_fd = git.errors_fd = STDOUT_FILENO;
	return program_run(git, NULL, err);
}

/* A filter that fails here may lack its key, and then the user's file is a secret in the clear. */
static int take_out_unfilterable(strings carried, struct error *err)
{
	strings tracked = { 0 };

	FOR_EACH (path, carried) {
		if (!S_ISREG(file_mode(AT_FDCWD, path_join(INNER_WORK, *path),
				       AT_SYMLINK_NOFOLLOW)) ||
		    refilter_file(*path))
			continue;
		if (unlink(path_join(INNER_WORK, *path)) < 0 ||
		    write_all(STDOUT_FILENO, *path, strlen(*path) + 1) < 0)
			return fail_errno(err, "cannot take %s out of the worktree", *path);

		const char *entry =
			confined_ask(GIT("--literal-pathspecs", "ls-files", "-t", "--", *path));

		if (entry && entry[0] == 'H')
			APPEND(tracked, *path);
	}
	return write_smudged(tracked, err);
}

/* Or the task's first git status would read every file, and the save would store each anew. */
static int refresh(const struct worktree *worktree, struct error *err)
{
	/* A file that needs a filter stays in doubt, for a git that has it. */
	return worktree->base ? confined_run(GIT("update-index", "-q", "--ignore-submodules",
						 "--unmerged", "--refresh"),
					     NULL, err)
			      : 0;
}

static int switch_commit(const struct git_order *order, struct error *err)
{
	strings changed;

	TRY(confined_changes(order->found_commit, "HEAD", &changed, err));
	TRY(read_tree(order->found_commit, err));
	TRY(smudge(&changed, err));
	return order->worktree->underlay.copied_until ? found_files_refresh(err) : 0;
}

/* Reads every file, so that only those which differ from the commit's get a new time. */
static int adopt_files(const struct git_order *order, struct error *err)
{
	strings changed;
	strings filtered;

	TRY(confined_run(GIT("read-tree", "HEAD"), NULL, err));
	TRY(found_files_refresh(err));
	TRY(confined_list(GIT("diff-files", "--name-only", "--ignore-submodules", "-z"), '\0',
			  &changed, err));
	TRY(list_smudged(&filtered, err));

	/* These are all written again, as the filter script needs its notes of them. */
	file_versions before = found_files_remember(filtered);

	TRY(read_tree(NULL, err));
	TRY(smudge(NULL, err));

	strings same = found_files_restore_times(before);

	if (same.count)
		confined_run(GIT("-c", JOB_FILTERS, "update-index", "-q", "--ignore-submodules",
				 "--refresh"),
			     NULL, IGNORED);
	return found_files_restored(order, list_without(changed, same), err);
}

/* A git directory with an index counts as work, so until the files match it that has another name.
 */
static int write_on_found(const struct git_order *order, struct error *err)
{
	TRY(confined_export(ARGUMENTS("GIT_INDEX_FILE=" INNER_GIT "/" START_INDEX), err));
	if (order->worktree->base)
		TRY((order->found == FOUND_COMMIT ? switch_commit : adopt_files)(order, err));
	if (order->found != FOUND_COMMIT)
		TRY(found_files_settle(order, err));
	if (rename(INNER_GIT "/" START_INDEX, INNER_GIT "/index") < 0 && errno != ENOENT)
		return fail_errno(err, "cannot put the index in its place");
	unsetenv("GIT_INDEX_FILE");
	return 0;
}

static int renew_times(const struct git_order *order, struct error *err)
{
	strings paths = order->outdated;

	if (order->all_are_outdated)
		TRY(confined_list(GIT("ls-files", "-z"), '\0', &paths, err));
	FOR_EACH (path, paths)
		utimensat(AT_FDCWD, path_join(INNER_WORK, *path), NULL, AT_SYMLINK_NOFOLLOW);
	return 0;
}

int confined_check_out(const struct git_order *order, struct error *err)
{
	strings filters;

	TRY(confined_export(ARGUMENTS("GIT_DIR=" INNER_GIT, "GIT_WORK_TREE=" INNER_WORK,
				      "GIT_PROGRESS_DELAY=0"),
			    err));
	TRY(held_back_filters(&filters, err));
	TRY(override_settings(filters, err));
	if (order->kind == GIT_JOB_REFRESH) {
		TRY(take_out_unfilterable(order->carried, err));
		TRY(renew_times(order, err));
		return refresh(order->worktree, err);
	}
	if (order->found) {
		TRY(write_on_found(order, err));
	} else if (order->worktree->base && !order->without_files) {
		TRY(read_tree(NULL, err));
		TRY(smudge(NULL, err));
	}
	TRY(confined_stage(order->staged, err));
	if (make_folders(pool_format(INNER_WORK "%s", order->subfolder), 0755) < 0)
		return fail_errno(err, "cannot make the folder .%s to start in", order->subfolder);
	return overlook(order->worktree, order->hidden, err);
}
