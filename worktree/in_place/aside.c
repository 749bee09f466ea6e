#include "worktree/in_place/aside.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/remove.h"
#include "worktree/host/copy.h"
#include "worktree/host/rights.h"

#include <stdio.h>

struct sweep {
	const struct protection *protection;
	int task_folder;
	struct aside *aside;
};

/* Renames it, or where that cannot be, copies and removes it. */
static int carry_off(const struct sweep *sweep, const struct protected *entry, const char *harmless)
{
	autoclose int to =
		open_parent_beneath(sweep->task_folder, path_join(ASIDE_FOLDER, entry->path));
	/* An earlier attempt may have been cut short. */
	bool is_taken = faccessat(to, entry->name, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
	const struct copy copy = { entry->path, to, is_taken ? harmless : entry->name, COPY_WHOLE };
	struct error ignored;

	TRY(to);
	if (renameat(entry->folder, harmless, to, copy.name) == 0)
		return 0;
	TRY(copy_item(entry->folder, harmless, &copy, &ignored));
	/* It may be the user's only copy. */
	TRY(syncfs(sweep->task_folder));
	return remove_tree(entry->folder, harmless);
}

static int move_aside(void *context, const struct protected *entry, struct error *err)
{
	const struct sweep *sweep = context;
	struct stat folder = { 0 };

	(void)err;
	if (protection_knows(sweep->protection, entry->folder, entry->name,
			     path_join(sweep->protection->top, entry->path)))
		return 0;
	fstat(entry->folder, &folder);

	const char *harmless = pool_format(ASIDE_PREFIX "%s-%.100s", random_hex(8), entry->name);
	LEND_RIGHTS(entry->folder, ".", &folder, S_IRWXU);

	/* First, as that cannot fail for want of space, or for anything in it. */
	if (renameat(entry->folder, entry->name, entry->folder, harmless) < 0) {
		if (errno == ENOENT)
			return 1;
		APPEND(sweep->aside->stuck, pool_format("%s (%s)", entry->path, strerror(errno)));
		return 0;
	}
	if (carry_off(sweep, entry, harmless) == 0)
		APPEND(sweep->aside->moved, entry->path);
	else
		APPEND(sweep->aside->renamed,
		       pool_format("%.*s%s", (int)(strlen(entry->path) - strlen(entry->name)),
				   entry->path, harmless));
	return 1;
}

int aside_sweep(struct protection *protection, int task_folder, struct aside *aside,
		struct error *err)
{
	struct sweep sweep = { protection, task_folder, aside };
	int result = protection_walk(protection, move_aside, &sweep, err);

	strings_sort_unique(&aside->moved);
	return result;
}
