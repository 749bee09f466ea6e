#include "mounts/overlay.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "mounts/tree.h"

#include <sys/stat.h>

/* Before Linux 6.15, overlayfs takes only attached mounts, and only by their names. */
static int attach(int stage, const char *name, int tree)
{
	TRY(tree);
	TRY(mkdirat(stage, name, 0755));
	return tree_attach(tree, stage, name);
}

static int attach_source(int stage, const char *name, const char *source, int made, uint64_t flags)
{
	autoclose int tree = made >= 0 ? made : tree_clone_path(source, flags);

	return attach(stage, name, tree);
}

static int attach_layer(const struct mount_plan *plan, int stage, const struct mount_step *layer,
			const char **name)
{
	*name = pool_format("%td", layer - plan->layers.items);
	return attach_source(stage, *name, layer->source, layer->tree,
			     layer->writable ? TREE_TAME : TREE_SEALED);
}

/* Their names are short, as the kernel takes 255 bytes for them all. */
static int attach_lower(const struct mount_plan *plan, int stage, const char *target,
			strings *names)
{
	const char *name;

	FOR_EACH (layer, plan->layers) {
		if (layer->writable || !text_equal(layer->target, target))
			continue;
		TRY(attach_layer(plan, stage, layer, &name));
		APPEND(*names, name);
	}
	return 0;
}

/* `upper` is NULL for one that is read-only. All are relative to the stage. */
static int create(int stage, strings lower, const char *upper, const char *work, bool is_volatile)
{
	const char *const options[] = { "lowerdir",
					text_join(lower, ":"),
					"userxattr",
					"",
					upper ? "upperdir" : NULL,
					upper,
					"workdir",
					work,
					is_volatile ? "volatile" : NULL,
					"",
					NULL };

	return fchdir(stage) < 0 ? -1 : tree_create("overlay", options, TREE_TAME);
}

static int open_whole(const struct mount_plan *plan, int stage, const struct mount_step *top)
{
	const char *name = path_name(top->target);
	const char *point = pool_format("on-%s", name);
	const char *folder;
	strings lower = { 0 };

	if (file_exists(stage, point))
		return open_directory(stage, point);
	TRY(attach_layer(plan, stage, top, &folder));
	TRY(attach_lower(plan, stage, top->target, &lower));

	autoclose int whole =
		create(stage, lower, path_join(folder, name),
		       pool_format("%s/" OVERLAY_WORK "/%s", folder, name), plan->is_volatile);

	return attach(stage, point, whole) < 0 ? -1 : take_fd(&whole);
}

int overlay_open(const struct mount_plan *plan, int stage, const char *path)
{
	FOR_EACH (top, plan->layers) {
		if (!top->writable || !path_within(path, top->target))
			continue;

		autoclose int whole = open_whole(plan, stage, top);

		TRY(whole);
		return open_directory(whole, pool_format(".%s", path_below(path, top->target)));
	}
	return errno = EINVAL, -1;
}

static int explain(const struct mount_step *image, struct error *err)
{
	error_set(err, STATUS_FAILED, errno, "cannot mount %s as an overlay", image->source);
	if (err->code == ENODEV)
		return fail_advising(err, "run 'sudo modprobe overlay'");
	return fail_advising(err, "nothing may be mounted in it%s",
			     image->writable ? ", and --writable-root needs the state folder on "
					       "ext4, xfs, btrfs or tmpfs"
					     : "");
}

int overlay_mount(const struct mount_plan *plan, int stage, struct error *err)
{
	const struct mount_step *image = &plan->steps.items[0];
	strings lower = { 0 };

	APPEND(lower, "." OVERLAY_LAYER);
	if (attach_lower(plan, stage, "/", &lower) < 0)
		return fail_errno(err, "cannot reach a snapshot's changes to the image");
	APPEND(lower, "image");
	if (attach_source(stage, "image", image->source, image->tree,
			  TREE_TAME | MOUNT_ATTR_RDONLY) < 0)
		return fail_errno(err, "cannot reach the image at %s", image->source);
	if (image->writable &&
	    attach_source(stage, "changes", plan->changes, plan->changes_tree, TREE_TAME) < 0)
		return fail_errno(err, "cannot reach %s", plan->changes);

	/* What is thrown away needs no syncing, which makes a package manager much quicker. */
	autoclose int root = create(stage, lower, image->writable ? "changes/upper" : NULL,
				    "changes/work", !plan->keeps_changes);

	return attach(stage, "root", root) < 0 ? explain(image, err) : take_fd(&root);
}
