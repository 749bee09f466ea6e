#include "task/kept_root.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "common/remove.h"

#include <sys/stat.h>
#include <unistd.h>

/* Each level takes a descriptor. */
enum { DEPTH_MOST = 512 };

/* It follows no link. No process of the container is left to change anything meanwhile. */
static int hand_over(int parent, const char *name, struct owner task, int depth)
{
	TRY(fchownat(parent, name, task.uid, task.gid, AT_SYMLINK_NOFOLLOW));
	if (!S_ISDIR(file_mode(parent, name, AT_SYMLINK_NOFOLLOW)))
		return 0;
	errno = ENAMETOOLONG;

	autoclosedir DIR *listing = depth < DEPTH_MOST ? open_listing(parent, name) : NULL;

	if (!listing)
		return -1;
	FOR_EACH_ENTRY (entry, listing)
		TRY(hand_over(dirfd(listing), entry->d_name, task, depth + 1));
	return 0;
}

int kept_root_reopen(const char *changes, const struct identity *task, struct error *err)
{
	autoclose int folder = open_directory(AT_FDCWD, changes);

	if (folder < 0 && errno == ENOENT)
		return 0;
	/* A volatile overlay leaves a mark there, at which the kernel refuses to mount it again. */
	if (folder < 0 || remove_tree(folder, "work") < 0)
		return fail_errno(err, "cannot prepare %s", changes);
	/* Each of root's runs has another uid on the host. */
	if (task->is_unmapped && file_exists(folder, "upper") &&
	    hand_over(folder, "upper", task->host, 0) < 0)
		return fail_errno(err, "cannot give the task %s, whose folders can be %d deep",
				  changes, DEPTH_MOST);
	return 0;
}
