#include "worktree/confined.h"

#include "core/files.h"
#include "core/path.h"
#include "worktree/confined_git.h"

static int overlook(const struct worktree *worktree, strings hidden, struct error *err)
{
	FOR_EACH (path, hidden) {
		const char *inner = path_below(*path, worktree->source.top);
		strings tracked;

		if (!inner || !inner[0])
			continue;
		TRY(confined_git_list(
			ARGUMENTS("--literal-pathspecs", "ls-files", "-z", "--", inner + 1), '\0',
			&tracked, err));
		TRY(confined_git_feed(ARGUMENTS("update-index", "--skip-worktree", "-z", "--stdin"),
				      tracked, err));
	}
	return 0;
}

int confined_check_out(const struct worktree *worktree, const char *subfolder, strings hidden,
		       struct error *err)
{
	if (worktree->base)
		TRY(confined_git_run(
			ARGUMENTS("-c", "checkout.workers=0", "read-tree", "--reset", "-u", "HEAD"),
			NULL, err));
	if (make_folders(pool_format(INNER_WORK "%s", subfolder), 0755) < 0)
		return fail_errno(err, "cannot make the folder .%s to start in", subfolder);
	return overlook(worktree, hidden, err);
}
