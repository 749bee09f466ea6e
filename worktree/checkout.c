#include "worktree/confined.h"

#include "core/files.h"
#include "worktree/confined_git.h"

int confined_check_out(const struct worktree *worktree, const char *subfolder, struct error *err)
{
	if (worktree->base)
		TRY(confined_git_run(
			ARGUMENTS("-c", "checkout.workers=0", "read-tree", "--reset", "-u", "HEAD"),
			NULL, err));
	if (make_folders(pool_format(INNER_WORK "%s", subfolder), 0755) < 0)
		return fail_errno(err, "cannot make the folder .%s to start in", subfolder);
	return 0;
}
