#include "task/covers/restore.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "mounts/tree.h"

#include <sys/stat.h>
#include <sys/syscall.h>

/* Every task has it, and for a moment something else can lie over it. */
#define STAGING "/proc"

bool cover_can_be_restored(const struct mount_step *step)
{
	return step->is_over_itself || step->kind == MOUNT_HIDE || step->kind == MOUNT_TEXT;
}

/* Before Linux 6.15, a part of a mount can be cloned only once that is attached. */
static int make_empty(const struct mount_step *step, bool is_folder)
{
	autoclose int tmpfs =
		tree_create("tmpfs", (const char *[]){ "mode", "755", NULL }, TREE_TAME);

	TRY(tmpfs);
	if (is_folder)
		return tree_seal(tmpfs) < 0 ? -1 : take_fd(&tmpfs);
	TRY(create_file(tmpfs, "cover", step->text ? step->text : ""));
	TRY(tree_attach(tmpfs, AT_FDCWD, STAGING));

	autoclose int file = open_without_links(tmpfs, "cover", O_PATH, 0);
	autoclose int tree = file < 0 ? -1 : tree_clone(file, TREE_SEALED);

	return syscall(SYS_umount2, STAGING, TREE_UNMOUNT_LAZILY) < 0 ? -1 : take_fd(&tree);
}

int cover_restore(const struct mount_step *step, int folder, const char *name)
{
	autoclose int place = open_without_links(folder, name, O_PATH | O_NOFOLLOW, 0);
	struct stat about;

	if (place < 0 || fstat(place, &about) < 0)
		return -1;

	autoclose int tree = step->is_over_itself
				     ? tree_clone(place, step->writable ? TREE_TAME : TREE_SEALED)
				     : make_empty(step, S_ISDIR(about.st_mode));

	return tree < 0 ? -1 : tree_attach(tree, place, "");
}
