#include "mounts/overlay.h"

#include "base/cleanup.h"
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

static int create(bool writable)
{
	/* What is thrown away needs no syncing, which makes a package manager much quicker. */
	const char *const options[] = {
		"lowerdir",
		"." OVERLAY_LAYER ":image",
		"userxattr",
		"",
		writable ? "upperdir" : NULL,
		"changes/upper",
		"workdir",
		"changes/work",
		"volatile",
		"",
		NULL,
	};

	return tree_create("overlay", options, TREE_TAME);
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

	if (attach_source(stage, "image", image->source, image->tree,
			  TREE_TAME | MOUNT_ATTR_RDONLY) < 0)
		return fail_errno(err, "cannot reach the image at %s", image->source);
	if (image->writable &&
	    attach_source(stage, "changes", plan->changes, plan->changes_tree, TREE_TAME) < 0)
		return fail_errno(err, "cannot reach %s", plan->changes);

	autoclose int root = fchdir(stage) < 0 ? -1 : create(image->writable);

	return attach(stage, "root", root) < 0 ? explain(image, err) : take_fd(&root);
}
