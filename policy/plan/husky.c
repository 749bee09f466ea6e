/*
 * Each `npm install` has husky write its helpers anew, into a folder `_` among the hooks. In place
 * those are read-only, as the host runs them. So the task gets a copy of that one folder, which it
 * can write and the host never runs.
 */
#include "policy/plan/parts.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/patterns.h"
#include "policy/plan/environment.h"
#include "worktree/host/copy.h"
#include "worktree/in_place/protection.h"

#include <sys/stat.h>

/* husky has 17 files, of less than 1 KiB. */
enum { FILES_MOST = 100, FILE_MOST_KIB = 256, FOLDERS_MOST = 20 };

static int copy_file(int folder, const char *name, const char *copy)
{
	autoclose int from = open_without_links(folder, name, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
	struct stat about;

	if (from < 0 || fstat(from, &about) < 0 || !S_ISREG(about.st_mode) ||
	    (size_t)about.st_size > KIB(FILE_MOST_KIB))
		return -1;

	autoclose int to = open(path_join(copy, name), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
				(about.st_mode & 0755) | S_IWUSR);

	return to < 0 ? -1 : copy_data(from, to, about.st_size);
}

/* Fails if it has more than husky puts there. A copy in part could skip a hook. */
static int copy_helpers(int folder, const char *copy)
{
	strings names = { 0 };

	if (list_folder(folder, ".", &names) < 0 || names.count > FILES_MOST)
		return -1;
	TRY(mkdir(copy, 0755));
	FOR_EACH (name, names)
		TRY(copy_file(folder, *name, copy));
	return 0;
}

static bool is_only_protected(const struct mount_plan *plan, const char *helpers)
{
	const struct mount_step *top = mount_plan_top(plan, helpers);

	FOR_EACH (step, plan->steps)
		if (path_beneath(step->target, helpers))
			return false;
	return top && top->kind == MOUNT_PIN && !top->writable;
}

static int share_copy(const struct plan_request *request, struct layout *layout, int folder,
		      const char *helpers, const char *copy, struct error *err)
{
	strings inside = { 0 };

	FOR_EACH (place, mount_plan_locate(&layout->plan, helpers))
		if (is_only_protected(&layout->plan, *place))
			APPEND(inside, *place);
	if (!inside.count || (!request->unmade && copy_helpers(folder, copy) < 0))
		return 0;
	FOR_EACH (place, inside)
		TRY(layout_share(
			layout,
			(struct mount_step){ .target = *place,
					     .source = copy,
					     .writable = true,
					     .why = "a copy of husky's helpers, which ends "
						    "with the task" },
			err));
	return 0;
}

static strings protected_in_checkouts(struct workspace workspace)
{
	strings paths = { 0 };

	FOR_EACH (place, workspace_places(workspace))
		FOR_EACH (path, (*place)->protection->paths)
			if ((*place)->git)
				APPEND(paths, path_join((*place)->top, *path));
	return paths;
}

int husky_provide(const struct plan_request *request, struct layout *layout, strings *environment,
		  struct error *err)
{
	const struct worktree *git = workspace_git(request->workspace);
	size_t installed = 0;
	bool is_missing = false;

	FOR_EACH (path, protected_in_checkouts(request->workspace)) {
		const char *hooks = *path;

		if (!name_matches(path_name(hooks), ".husky husky .hooks .githooks _"))
			continue;

		const char *helpers = text_ends_with(hooks, "/_") ? hooks : path_join(hooks, "_");
		autoclose int folder = open_directory(AT_FDCWD, helpers);

		is_missing |= folder < 0 && text_ends_with(hooks, "/.husky");
		if (folder < 0 || !file_exists(folder, "husky.sh") || ++installed > FOLDERS_MOST)
			continue;
		TRY(share_copy(request, layout, folder, helpers,
			       pool_format("%s/husky-%zu", worktree_origin(git), installed), err));
	}
	/* There is no place for a copy, and no hook that this would turn off. */
	if (is_missing && !installed)
		environment_set(environment, "HUSKY=0");
	return 0;
}
