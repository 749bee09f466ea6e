/* Shuts the unpacker in, before it has read a byte of the image. */
#include "helpers/unpack/unpack.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/process.h"
#include "base/text.h"
#include "seccomp/filter.h"
#include "seccomp/privileges.h"

#include <iconv.h>
#include <langinfo.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>

static int write_own(int self, const char *name, const char *text)
{
	autoclose int fd = openat(self, name, O_WRONLY | O_CLOEXEC);

	return fd < 0 ? -1 : write_all(fd, text, strlen(text));
}

static int enter_user_namespace(int self, int also, struct error *err)
{
	const char *users = pool_format("%u %u 1", geteuid(), geteuid());
	const char *groups = pool_format("%u %u 1", getegid(), getegid());

	if (unshare(CLONE_NEWUSER | also) == 0 && write_own(self, "setgroups", "deny") == 0 &&
	    write_own(self, "uid_map", users) == 0 && write_own(self, "gid_map", groups) == 0)
		return 0;
	error_set(err, STATUS_FAILED, errno, "cannot create a user namespace");
	return fail_advising(err, "'cordon doctor' says why");
}

static int clone_tree(const char *path, uint64_t flags)
{
	struct mount_attr attributes = { .attr_set = flags | MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV |
						     MOUNT_ATTR_NOEXEC };
	autoclose int tree =
		open_tree(AT_FDCWD, path, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE);

	if (tree < 0 || mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &attributes,
				      sizeof attributes) < 0)
		return -1;
	return take_fd(&tree);
}

static int open_source(const char *path, int *source, struct error *err)
{
	autoclose int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat about;

	if (fd < 0 || fstat(fd, &about) < 0)
		return fail_errno(err, "cannot open %s", path);
	*source = S_ISDIR(about.st_mode) ? clone_tree(path, MOUNT_ATTR_RDONLY) : take_fd(&fd);
	return *source < 0 ? fail_errno(err, "cannot mount %s", path) : 0;
}

static int enter_root(const char *root, struct error *err)
{
	autoclose int tree = clone_tree(root, 0);

	if (tree < 0 || move_mount(tree, "", AT_FDCWD, root, MOVE_MOUNT_F_EMPTY_PATH) < 0 ||
	    fchdir(tree) < 0 || syscall(SYS_pivot_root, ".", ".") < 0 ||
	    umount2(".", MNT_DETACH) < 0 || chdir("/") < 0)
		return fail_errno(err, "cannot make %s the unpacker's root", root);
	return 0;
}

static int enter_namespaces(const char *source_path, const char *root, int *source,
			    struct error *err)
{
	autoclose int self = open("/proc/self", O_PATH | O_DIRECTORY | O_CLOEXEC);
	/* Root leaves its user namespace last, since outside it other users' folders are shut. */
	bool is_privileged = unshare(CLONE_NEWNS) == 0;

	if (!is_privileged)
		TRY(enter_user_namespace(self, CLONE_NEWNS, err));
	if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
		return fail_errno(err, "cannot make the unpacker's mounts private");
	TRY(open_source(source_path, source, err));
	TRY(enter_root(root, err));
	return is_privileged ? enter_user_namespace(self, CLONE_NEWNS, err) : 0;
}

static int limit_resources(struct error *err)
{
	static const struct {
		__rlimit_resource_t resource;
		rlim_t most;
	} limits[] = {
		{ RLIMIT_CORE, 0 },
		{ RLIMIT_CPU, 3600 },
		{ RLIMIT_FSIZE, GIB(UNPACKED_GIB_MOST) },
		{ RLIMIT_NOFILE, LAYERS_MOST + DEPTH_MOST + 32 },
#ifndef __SANITIZE_ADDRESS__
		{ RLIMIT_AS, GIB(MEMORY_GIB_MOST) },
#endif
	};

	for (size_t i = 0; i < COUNT(limits); i++) {
		struct rlimit limit = { 0 };

		getrlimit(limits[i].resource, &limit);
		if (limit.rlim_max > limits[i].most)
			limit.rlim_max = limits[i].most;
		limit.rlim_cur = limit.rlim_max;
		if (setrlimit(limits[i].resource, &limit) < 0)
			return fail_errno(err, "cannot limit the unpacker's resources");
	}
	signal(SIGXFSZ, SIG_IGN);
	return 0;
}

/* libc reads these settings once, when first asked, and later would find the image's files. */
static void settle_libc(void)
{
	static iconv_t converter;

	if (!converter)
		converter = iconv_open(nl_langinfo(CODESET), "UTF-8");
	tzset();
}

int confine(const char *source_path, const char *root, int *source, struct error *err)
{
	pid_t parent = getppid();

	settle_libc();
	TRY(enter_namespaces(source_path, root, source, err));
	TRY(limit_resources(err));
	TRY(privileges_bound(err));
	TRY(privileges_drop(err));
	if (process_die_with(parent, SIGKILL) < 0)
		return fail_errno(err, "cannot tie the unpacker to cordon");
	umask(0);
	return syscall_filter_load(FILTER_UNPACKER, err);
}
