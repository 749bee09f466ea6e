#include "policy/plan/venv.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/plan/environment.h"

#include <sys/stat.h>

bool venv_is_lacking(struct workspace workspace, const char *path)
{
	const char *top = workspace_top(workspace);

	if (!workspace.worktree || !path_beneath(path, top))
		return false;

	autoclose int settings =
		open_without_links(AT_FDCWD, path_join(path, VENV_SETTINGS), O_PATH, 0);
	autoclosestack struct stack checkout = { 0 };
	autoclosestack struct stack folder = { 0 };
	strings names = { 0 };

	if (settings < 0)
		return false;
	if (worktree_open_stack(workspace.worktree, &checkout) < 0 ||
	    stack_enter(&checkout, path_below(path, top) + 1, &folder) < 0)
		return errno == ENOENT;
	/* An earlier run leaves its mount point. */
	return stack_list(&folder, folder.count, &names) == 0 && !names.count;
}

const char *venv_active(struct workspace workspace)
{
	const char *named = getenv("VIRTUAL_ENV");

	if (!named || named[0] != '/')
		return NULL;

	const char *home = path_resolve(caller()->home) ?: caller()->home;
	const char *tidy = path_tidy(named, "/");
	const char *path = path_moved(tidy, caller()->home, home) ?: tidy;

	return venv_is_lacking(workspace, path) ? path : NULL;
}

void venv_make_place(const struct plan_request *request, struct layout *layout, strings withheld,
		     strings *environment)
{
	const char *path = venv_active(request->workspace);

	if (!path || path_within_any(path, withheld) ||
	    path_within_any(path, request->policy->workspace.copies) ||
	    !mount_plan_top(&layout->plan, path)->is_worktree)
		return;
	/* A set-up may be about to make one there. */
	if (request->policy->workspace.setup && !request->workspace.worktree->underlay.layers.count)
		return;
	layout->venv = path;
	mount_plan_add(
		&layout->plan,
		(struct mount_step){ MOUNT_SCRATCH, path, .writable = true, .mode = 0755,
				     .why = "the place of your active virtualenv, whose "
					    "packages are read-only",
				     .change = pool_format("--copy %s gives the task its own",
							   text_shell_word(path)) });
	/* The rule that ignores it may be uncommitted. */
	mount_plan_add(
		&layout->plan,
		(struct mount_step){ MOUNT_TEXT, path_join(path, ".gitignore"), .text = "*\n",
				     .why = "keeps your virtualenv out of the task's commits" });
	/* Or `uv run` would install the project anew, and fail. */
	environment_set(environment, "UV_NO_SYNC=1");
}

const char *venv_activation(const char *path)
{
	return pool_format("_OLD_VIRTUAL_PATH=$PATH\n"
			   "deactivate() { PATH=$_OLD_VIRTUAL_PATH; unset VIRTUAL_ENV; }\n"
			   "export VIRTUAL_ENV=%s\n"
			   "export PATH=\"$VIRTUAL_ENV/bin:$PATH\"\n",
			   text_shell_word(path));
}
