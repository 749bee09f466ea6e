/*
 * Confined: makes a copy of another task's git directory this task's own. That one's settings are
 * hostile, so git works in a stand-in, as it does when it saves.
 */
#include "worktree/confined/jobs.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "worktree/confined/checkouts.h"
#include "worktree/confined/found_files.h"
#include "worktree/confined/git.h"

/* The copied files are new to it, and each git status would read them all. It can do without. */
static void refresh_index(void)
{
	if (confined_copy_index(INNER_GIT "/index", confined_index()) == 0 &&
	    confined_list_index(&(strings){ 0 }, IGNORED) == 0 && found_files_refresh(IGNORED) == 0)
		confined_copy_index(confined_index(), INNER_GIT "/index");
}

static int rename_in(const char *file, const char *prefix, const struct git_order *order,
		     struct error *err)
{
	const char *path = path_join(INNER_GIT, file);
	const char *old = pool_format("%srefs/heads/%s\n", prefix, order->other_branch);
	const char *new = pool_format("%srefs/heads/%s\n", prefix, order->worktree->branch);

	if (text_same(read_file(AT_FDCWD, path, KIB(4), NULL), old) &&
	    replace_file(AT_FDCWD, path, new) < 0)
		return fail_errno(err, "cannot write %s", file);
	return 0;
}

int confined_fork(const struct git_order *order, struct error *err)
{
	struct checkout own = {
		.folder = INNER_WORK, .git_dir = INNER_GIT, .common_dir = INNER_GIT, .is_main = true
	};

	/* The stand-in has links to these. */
	make_folders(INNER_GIT "/refs", 0755);
	make_folders(INNER_GIT "/logs", 0755);
	TRY(checkout_enter(&own, order->worktree, err));
	refresh_index();
	if (order->worktree->number || text_equal(order->other_branch, order->worktree->branch))
		return 0;
	if (confined_object(pool_format("refs/heads/%s", order->other_branch), "commit"))
		TRY(confined_run(GIT("branch", "-M", order->other_branch, order->worktree->branch),
				 NULL, err));
	TRY(rename_in("rebase-merge/head-name", "", order, err));
	TRY(rename_in("rebase-apply/head-name", "", order, err));
	return rename_in("HEAD", "ref: ", order, err);
}
