/* Shuts the unpacker in, before it has read a byte of an image or of a copy. */
#include "helpers/unpack/unpack.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "helpers/unpack/copy.h"
#include "policy/plan/mounts.h"
#include "seccomp/filter.h"
#include "seccomp/privileges.h"

#include <grp.h>
#include <iconv.h>
#include <langinfo.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <signal.h>
#include <sys/capability.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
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

/* `place` is where the tree is attached on the way. */
static int pivot_into(int tree, const char *place)
{
	if (tree < 0 || move_mount(tree, "", AT_FDCWD, place, MOVE_MOUNT_F_EMPTY_PATH) < 0 ||
	    fchdir(tree) < 0 || syscall(SYS_pivot_root, ".", ".") < 0 ||
	    umount2(".", MNT_DETACH) < 0)
		return -1;
	return chdir("/");
}

static int enter_root(const char *root, struct error *err)
{
	autoclose int tree = clone_tree(root, 0);

	if (pivot_into(tree, root) < 0)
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

/* Root stays in its user namespace, or it could copy neither from nor to another user's folder. */
static int enter_hosts_folder(int self, int folder, bool is_read_only, struct error *err)
{
	/* Unlike a descriptor, the current folder comes along into the new namespace. */
	if (fchdir(folder) < 0)
		return fail_errno(err, "cannot enter the folder on the host");
	if (unshare(CLONE_NEWNS) < 0)
		TRY(enter_user_namespace(self, CLONE_NEWNS, err));

	autoclose int tree = mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0
				     ? -1
				     : clone_tree(".", is_read_only ? MOUNT_ATTR_RDONLY : 0);

	if (pivot_into(tree, ".") < 0)
		return fail_errno(err, "cannot make the folder on the host the copy's root");
	return 0;
}

/* The first that the present user namespace maps, which is the task's own. */
static int read_inner_id(int self, const char *map, unsigned *id)
{
	autoclose int fd = openat(self, map, O_RDONLY | O_CLOEXEC);
	strings numbers = text_words(fd < 0 ? "" : read_rest(fd, KIB(16), NULL) ?: "");
	uint64_t number;

	if (!numbers.count || !text_to_number(numbers.items[0], UINT32_MAX, &number))
		return -1;
	*id = (unsigned)number;
	return 0;
}

/* In a copy of its mounts, so that what is changed there stays out of the task's sight. */
static int join_container(int self, int namespace, struct error *err)
{
	autoclose int owner = ioctl(namespace, NS_GET_USERNS);
	struct owner id;

	if (owner < 0 || (geteuid() == 0 && setgroups(0, NULL) < 0 && errno != EPERM) ||
	    setns(owner, CLONE_NEWUSER) < 0 || read_inner_id(self, "uid_map", &id.uid) < 0 ||
	    read_inner_id(self, "gid_map", &id.gid) < 0 || setns(namespace, CLONE_NEWNS) < 0 ||
	    unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0 ||
	    setresgid(id.gid, id.gid, id.gid) < 0 || setresuid(id.uid, id.uid, id.uid) < 0)
		return fail_errno(err, "cannot reach the container's mounts");
	return 0;
}

/* Covers and pins are mounts too, but there are none on an image or in the home. */
static int shed_mounts(const char *home, struct error *err)
{
	autoclose int root = open_tree(AT_FDCWD, "/", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
	autoclose int place = home ? open_directory(AT_FDCWD, home) : -1;
	autoclose int own_home =
		place < 0
			? -1
			: open_tree(place, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH);

	if (pivot_into(root, "/") < 0 ||
	    (home && (own_home < 0 ||
		      move_mount(own_home, "", AT_FDCWD, home, MOVE_MOUNT_F_EMPTY_PATH) < 0)))
		return fail_errno(err, "cannot part the container's root from its mounts");
	return 0;
}

static int seal(strings mounts, struct error *err)
{
	struct mount_attr sealed = { .attr_set = MOUNT_ATTR_RDONLY };

	FOR_EACH (path, mounts)
		if (mount_setattr(AT_FDCWD, *path, AT_SYMLINK_NOFOLLOW, &sealed, sizeof sealed) < 0)
			return fail_errno(err, "cannot make %s read-only", *path);
	return 0;
}

/*
 * /proc has the task's variables, and links that lead anywhere; cordon's folder has its secrets.
 * The credential stores in there are files of the home, which has links to them. They stay
 * in reach, but are not taken along with a folder above them.
 */
static int cover_own_places(const struct copy_order *order, struct error *err)
{
	autoclose int stores = open_tree(AT_FDCWD, INNER_CREDENTIALS,
					 OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_SYMLINK_NOFOLLOW);
	strings places = text_words(
		order->place == PLACE_BARE_ROOT ? INNER_RUNTIME : INNER_RUNTIME " /dev /proc /sys");

	FOR_EACH (place, places)
		if (mount("tmpfs", *place, "tmpfs", MS_NOSUID | MS_NODEV, "mode=755") < 0)
			return fail_errno(err, "cannot keep %s out of the copy", *place);
	if (stores >= 0 && !path_beneath(INNER_CREDENTIALS, path_tidy(order->path, "/")) &&
	    (mkdir(INNER_CREDENTIALS, S_IRWXU) < 0 ||
	     move_mount(stores, "", AT_FDCWD, INNER_CREDENTIALS, MOVE_MOUNT_F_EMPTY_PATH) < 0))
		return fail_errno(err, "cannot reach " INNER_CREDENTIALS);
	return seal(places, err);
}

static int enter_place(const struct copy_order *order, int place, struct error *err)
{
	autoclose int self = open("/proc/self", O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (order->place == PLACE_HOST)
		return enter_hosts_folder(self, place, order->packs, err);
	TRY(join_container(self, place, err));
	TRY(seal(order->read_only, err));
	if (order->place == PLACE_BARE_ROOT)
		TRY(shed_mounts(order->home, err));
	return cover_own_places(order, err);
}

/* In place of privileges_drop(), for what may pass over the modes of files and do no more. */
static int keep_only_access(bool may_write, struct error *err)
{
	static const cap_value_t kept[] = { CAP_DAC_READ_SEARCH, CAP_DAC_OVERRIDE, CAP_FOWNER };
	cap_t had = cap_get_proc();
	cap_t wanted = cap_init();
	cap_flag_value_t has;

	for (size_t i = 0; had && wanted && i < (may_write ? COUNT(kept) : 1); i++)
		if (cap_get_flag(had, kept[i], CAP_PERMITTED, &has) == 0) {
			cap_set_flag(wanted, CAP_PERMITTED, 1, &kept[i], has);
			cap_set_flag(wanted, CAP_EFFECTIVE, 1, &kept[i], has);
		}

	int result = !wanted || cap_set_proc(wanted) < 0 ||
				     prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
				     prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0
			     ? fail_errno(err, "cannot drop capabilities")
			     : 0;

	cap_free(had);
	cap_free(wanted);
	return result;
}

int confine_copier(const struct copy_order *order, int place, struct error *err)
{
	/* A bare root has nothing of the host's, and nothing that its task could not chmod. */
	bool passes_modes =
		order->place == PLACE_BARE_ROOT || (order->place == PLACE_HOST && geteuid() == 0);
	pid_t parent = getppid();

	settle_libc();
	TRY(enter_place(order, place, err));
	if (process_close_others(NULL, 0) < 0)
		return fail_errno(err, "cannot close the way out of the copy's root");
	TRY(limit_resources(err));
	TRY(passes_modes ? keep_only_access(!order->packs, err) : privileges_drop(err));
	if (process_die_with(parent, SIGTERM) < 0)
		return fail_errno(err, "cannot tie the copy to cordon");
	umask(0);
	return syscall_filter_load(FILTER_COPIER, err);
}
