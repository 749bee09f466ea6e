#include "mounts/tree.h"

#include "base/cleanup.h"
#include "base/files.h"

#include <sys/syscall.h>

/* glibc has wrappers for these calls only from 2.36. */

static int set_attributes(int tree, unsigned reach, struct mount_attr attributes)
{
	return (int)syscall(SYS_mount_setattr, tree, "", AT_EMPTY_PATH | reach, &attributes,
			    sizeof attributes);
}

int tree_clone(int place, uint64_t flags)
{
	autoclose int tree =
		(int)syscall(SYS_open_tree, place, "",
			     OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE);
	/* A copy of a shared mount would send our mounts to the host, and receive the host's. */
	struct mount_attr attributes = { .attr_set = flags, .propagation = MS_PRIVATE };

	if (tree < 0 || set_attributes(tree, AT_RECURSIVE, attributes) < 0)
		return -1;
	return take_fd(&tree);
}

int tree_clone_path(const char *path, uint64_t flags)
{
	autoclose int place = open_without_links(AT_FDCWD, path, O_PATH, 0);

	return place < 0 ? -1 : tree_clone(place, flags);
}

int tree_clone_entry(int folder, const char *name)
{
	return (int)syscall(SYS_open_tree, folder, name,
			    OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE | AT_NO_AUTOMOUNT |
				    AT_SYMLINK_NOFOLLOW);
}

int tree_create(const char *type, const char *const *options, uint64_t flags)
{
	autoclose int context = (int)syscall(SYS_fsopen, type, FSOPEN_CLOEXEC);

	if (context < 0 ||
	    syscall(SYS_fsconfig, context, FSCONFIG_SET_STRING, "source", type, 0) < 0)
		return -1;
	for (; options && *options; options += 2)
		TRY(options[1][0] ? syscall(SYS_fsconfig, context, FSCONFIG_SET_STRING, options[0],
					    options[1], 0)
				  : syscall(SYS_fsconfig, context, FSCONFIG_SET_FLAG, options[0],
					    NULL, 0));
	TRY(syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0));
	return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, flags);
}

int tree_idmap(int tree, int user_namespace)
{
	return set_attributes(tree, AT_RECURSIVE,
			      (struct mount_attr){ .attr_set = MOUNT_ATTR_IDMAP,
						   .userns_fd = (unsigned)user_namespace });
}

int tree_attach(int tree, int place, const char *name)
{
	return (int)syscall(SYS_move_mount, tree, "", place, name,
			    MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH);
}

int tree_seal(int tree)
{
	return set_attributes(tree, 0, (struct mount_attr){ .attr_set = MOUNT_ATTR_RDONLY });
}
