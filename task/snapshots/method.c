#include "task/snapshots/method.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/process_id.h"
#include "common/remove.h"
#include "mounts/overlay.h"
#include "policy/plan/layout.h"
#include "store/snapshots/snapshot.h"
#include "task/sandbox.h"

#define KNOWN_FILE "overlays-work"

static int try_in(const char *scratch, struct error *err)
{
	const char *lower = path_join(scratch, "layer");
	const char *task = path_join(scratch, "task");
	const char *upper = path_join(task, TASK_WORKTREE);
	struct mount_step layer = {
		MOUNT_SHARE,	      upper, task, .writable = true, .idmapped = caller()->is_root,
		.owner = caller()->id
	};
	struct plan plan = { .mounts.is_volatile = true };

	if (caller()->is_root && !overlays_idmapped_layers())
		return fail(err, "root's tasks can have one from Linux 5.19");
	if (make_folders(lower, 0700) < 0 || make_folders(upper, 0700) < 0 ||
	    make_folders(path_join(task, OVERLAY_WORK "/" TASK_WORKTREE), 0700) < 0)
		return fail_errno(err, "cannot make %s", scratch);
	/* The kernel would mount one all the same, in which no folder could be removed. */
	if (make_opaque(AT_FDCWD, lower) < 0)
		return fail_errno(err, "its file system takes no extended attributes");
	mount_plan_add(&plan.mounts, (struct mount_step){ MOUNT_SHARE, "/tried", upper,
							  .writable = true, .is_layered = true });
	mount_plan_finish(&plan.mounts);
	APPEND(plan.mounts.layers, layer);
	layer.source = lower;
	layer.writable = false;
	APPEND(plan.mounts.layers, layer);
	if (sandbox_try(plan, -1, err) == 0)
		return 0;
	return err->code ? fail(err, "the kernel refuses one there: %s", strerror(err->code)) : -1;
}

int overlay_try(const char *scratch, struct error *err)
{
	int result = try_in(scratch, err);

	remove_tree(AT_FDCWD, scratch);
	return result;
}

bool overlay_is_possible(const struct state *state)
{
	const char *folder = path_join(state->path, SNAPSHOTS_FOLDER);
	struct stat about = { 0 };

	mkdir(folder, 0700);
	stat(folder, &about);

	const char *here =
		pool_format("%s %llu\n", process_realm(), (unsigned long long)about.st_dev);

	if (text_same(read_file(AT_FDCWD, path_join(folder, KNOWN_FILE), KIB(1), NULL), here))
		return true;

	/* As a layer, so that the reaper clears up after a kill. */
	const char *id = layer_begin(state, IGNORED);

	if (!id || overlay_try(layer_path(state, id), IGNORED) < 0)
		return false;
	replace_file(AT_FDCWD, path_join(folder, KNOWN_FILE), here);
	return true;
}
