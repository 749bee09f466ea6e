#include "policy/secret_store.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

const char *store_path(void)
{
	const char *memory = path_resolve("/dev/shm");

	return pool_format("%s/cordon-%u", memory ? memory : "/dev/shm", geteuid());
}

int store_open(struct error *err)
{
	const char *path = store_path();
	struct statfs system;
	struct stat about;

	if (mkdir(path, 0700) < 0 && errno != EEXIST)
		return fail_errno(err, "cannot make %s, where minted secrets are kept", path);

	autoclose int folder = open_without_links(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, 0);

	if (folder < 0 || fstat(folder, &about) < 0 || about.st_uid != geteuid() ||
	    (about.st_mode & 077))
		return fail(err,
			    "%s, where minted secrets are kept, is not a folder of yours alone; "
			    "have it removed",
			    path);
	if (fstatfs(folder, &system) < 0 ||
	    (system.f_type != TMPFS_MAGIC && system.f_type != RAMFS_MAGIC))
		return fail(err, "%s is not in memory; mount a tmpfs at /dev/shm", path);
	return take_fd(&folder);
}
