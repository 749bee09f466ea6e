/* Puts a finished plan's worktree, home and image on the layers of the task's snapshot. */
#include "policy/plan/parts.h"

#include "base/path.h"
#include "base/text.h"
#include "common/fate.h"

static void add_layer(struct mount_plan *plan, const char *target, const char *source,
		      bool writable)
{
	APPEND(plan->layers, (struct mount_step){ MOUNT_SHARE, target, source, .writable = writable,
						  .idmapped = caller()->is_root,
						  .owner = caller()->id, .tree = -1 });
}

static void lay_under(struct mount_plan *plan, const struct worktree *worktree, const char *part)
{
	const char *upper = path_join(worktree->folder, part);
	strings lower = underlay_folders(&worktree->underlay, worktree->folder, part);
	bool is_shown = false;

	FOR_EACH (step, plan->steps) {
		const char *source = step->kind == MOUNT_SHARE ? step->source : step->kept;

		if (lower.count && source && path_within(source, upper) &&
		    !path_within(step->target, INNER_CHANGES))
			is_shown = step->is_layered = true;
	}
	if (!is_shown)
		return;
	add_layer(plan, upper, worktree->folder, true);
	FOR_EACH (folder, lower)
		add_layer(plan, upper, *folder, false);
}

void snapshot_layers_add(struct mount_plan *plan, const struct worktree *worktree,
			 const struct image *image)
{
	if (!worktree)
		return;
	lay_under(plan, worktree, TASK_WORKTREE);
	lay_under(plan, worktree, TASK_HOME);
	if (image && text_same(image->digest, worktree->underlay.image))
		FOR_EACH (folder,
			  underlay_folders(&worktree->underlay, worktree->folder, TASK_ROOT))
			add_layer(plan, "/", *folder, false);
}
