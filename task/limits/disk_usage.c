/* What a running task has on the state folder's disk, found by looking at every file. */
#include "task/limits/disk.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/text.h"
#include "common/caller.h"
#include "common/fate.h"
#include "task/process_list.h"

#include <linux/magic.h>
#include <sched.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#define QUIETLY (AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC)
#define WANTED (STATX_TYPE | STATX_NLINK | STATX_BLOCKS | STATX_INO | STATX_MNT_ID)

enum { BLOCK_BYTES = 512 };

struct meter {
	const struct disk_survey *survey;
	struct disk_usage usage;
	dev_t disk;
	const char *written; /* its label in /proc/PID/io */
	json_t *seen;	     /* deleted files, by device and inode */
};

static void add(struct amount *sum, struct amount more)
{
	sum->bytes += more.bytes;
	sum->files += more.files;
}

static struct amount amount_of(const struct statx *about)
{
	int64_t bytes = (int64_t)about->stx_blocks * BLOCK_BYTES;

	if (!S_ISDIR(about->stx_mode) && about->stx_nlink > 1)
		bytes /= about->stx_nlink;
	return (struct amount){ .bytes = MAX(bytes, DISK_ENTRY_LEAST), .files = 1 };
}

static dev_t device_of(const struct statx *about)
{
	return makedev(about->stx_dev_major, about->stx_dev_minor);
}

/*
 * The caller owns the task's user namespace, and in it can read the task's folders whatever their
 * modes. Root can anyway, and is nobody there. A second call fails.
 */
static bool overcome_modes(const struct meter *meter)
{
	return !caller()->is_root && setns(meter->survey->user_namespace, CLONE_NEWUSER) == 0;
}

/* It follows no link, and enters no other mount. What vanishes meanwhile is passed over. */
static struct amount weigh(struct meter *meter, int parent, const char *name, int depth)
{
	struct statx about;

	if (statx(parent, name, QUIETLY | AT_SYMLINK_NOFOLLOW, WANTED, &about) < 0)
		return errno == EACCES && overcome_modes(meter) ? weigh(meter, parent, name, depth)
								: (struct amount){ 0 };
	if (depth && (about.stx_attributes & STATX_ATTR_MOUNT_ROOT))
		return (struct amount){ 0 };

	struct amount sum = amount_of(&about);

	if (!S_ISDIR(about.stx_mode))
		return sum;
	if (depth >= DISK_DEPTH_MOST) {
		meter->usage.is_too_deep = true;
		return sum;
	}

	autoclosedir DIR *listing = open_listing(parent, name);

	if (!listing && errno == EACCES && overcome_modes(meter))
		listing = open_listing(parent, name);
	FOR_EACH_ENTRY (entry, listing)
		add(&sum, weigh(meter, dirfd(listing), entry->d_name, depth + 1));
	return sum;
}

static int weigh_if_deleted(pid_t owner, const char *fd, void *context)
{
	const char *link = pool_format("/proc/%d/fd/%s", owner, fd);
	struct meter *meter = context;
	struct statx about;
	struct statfs mount;

	if (statx(AT_FDCWD, link, QUIETLY, WANTED, &about) < 0 || about.stx_nlink ||
	    !S_ISREG(about.stx_mode) || statfs(link, &mount) < 0 || (mount.f_flags & ST_RDONLY))
		return 0;
	/* The files of a writable image have a device number of their own. */
	if (device_of(&about) != meter->disk && mount.f_type != OVERLAYFS_SUPER_MAGIC)
		return 0;

	const char *key = pool_format("%llu:%llu", (unsigned long long)device_of(&about),
				      (unsigned long long)about.stx_ino);

	if (json_object_get(meter->seen, key))
		return 0;
	json_object_set_new(meter->seen, key, json_true());
	add(about.stx_mnt_id == meter->survey->home_mount ? &meter->usage.home : &meter->usage.own,
	    amount_of(&about));
	return 0;
}

/* From init down, since to list all of /proc would cost more the more tasks there are. */
static void weigh_processes(struct meter *meter)
{
	pid_list queue = { 0 };

	if (meter->survey->init)
		APPEND(queue, meter->survey->init);
	for (size_t i = 0; i < queue.count; i++) {
		pid_t process = queue.items[i];

		FOR_EACH (thread, process_threads(process))
			process_add_children(process, *thread, &queue);
		process_visit_descriptors(process, weigh_if_deleted, meter);
		meter->usage.written += process_figure(process, "io", meter->written);
	}
}

static void weigh_shares(struct meter *meter)
{
	bool was_too_deep = meter->usage.is_too_deep;
	struct statx about;

	FOR_EACH (share, meter->survey->shares)
		if (statx(AT_FDCWD, *share, QUIETLY, WANTED, &about) == 0 &&
		    device_of(&about) == meter->disk)
			add(&meter->usage.shared, weigh(meter, AT_FDCWD, *share, 0));
	/* They are under no limit. */
	meter->usage.is_too_deep = was_too_deep;
}

struct disk_usage disk_usage_measure(const struct disk_survey *survey)
{
	json_auto_t *seen = json_object();
	struct meter meter = { .survey = survey, .seen = seen };
	int folder = survey->task->folder;
	struct statfs kind;
	struct stat about;

	process_allow_many_files();
	if (fstat(folder, &about) == 0)
		meter.disk = about.st_dev;
	/* The kernel counts writes to a tmpfs only among all others, such as those to a pipe. */
	meter.written = fstatfs(folder, &kind) == 0 && kind.f_type == TMPFS_MAGIC
				? "wchar:"
				: "\nwrite_bytes:";
	/* First, as from another user namespace they are closed to us. */
	weigh_processes(&meter);
	add(&meter.usage.home, weigh(&meter, folder, TASK_HOME, 0));
	add(&meter.usage.own, meter.usage.home);
	if (!survey->only_home)
		FOR_EACH (name, names_in(folder, "."))
			if (!text_equal(*name, TASK_HOME))
				add(&meter.usage.own, weigh(&meter, folder, *name, 0));
	FOR_EACH (volume, survey->volumes)
		if (!survey->only_home)
			add(&meter.usage.own, weigh(&meter, AT_FDCWD, *volume, 0));
	weigh_shares(&meter);
	return meter.usage;
}
