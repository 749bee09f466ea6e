#include "policy/devices.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/patterns.h"
#include "policy/handlers.h"

#include <sys/sysmacros.h>
#include <unistd.h>

/*
 * A device goes by its numbers and by what the kernel calls it, never by its file's name. Patterns
 * match MAJOR:MINOR or CLASS/NAME. Fixed numbers are listed because a driver that is not loaded
 * yet is not in /sys, and opening the device loads it.
 */
/* clang-format off */
static const struct {
	const char *patterns;
	const char *objection;
} refused[] = {
	{ "[2-57]:* 12[89]:* 13[0-9]:* 14[0-3]:* 166:* 188:* 204:* 229:* tty/* vc/*",
	  "it is a terminal, where a task could read and type as you; --tty gives it one of its own" },
	{ "13:* 29:* 10:223 10:239 input/* hidraw/* graphics/* usbmon/*",
	  "it would let a task watch or work the host's keyboard or screen" },
	{ "9:* 21:* 90:* 162:* 10:234 10:236 10:237 10:249 bsg/* dax/* mmc_rpmb/* nd/* nvme*/* ubi/* "
	  "ublk-char/* misc/ublk-control misc/ubi_ctrl misc/zfs misc/nvme-fabrics",
	  "it reaches disks behind the file system's back; share files with --ro or --rw" },
	{ "10:203 10:229 10:235",
	  "it serves file systems, and a task can mount none; mount on the host, and share that" },
	{ "108:* 10:137 10:200 10:238 10:241 10:242 infiniband*/* macvtap/* ipvtap/* virtio-ports/* "
	  "misc/vsock misc/vmci misc/rdma_cm",
	  "it is a way to a network that goes around the proxy; use --allow or --host-port" },
	{ "1:[124] 1:1[12] 202:* 10:130 10:144 10:196 10:224 10:231 ipmi/* mei/* tpm*/* vfio*/* "
	  "watchdog/* misc/iommu misc/userfaultfd",
	  "it opens the kernel or the machine itself, and every wall with it" },
};
/* clang-format on */

/* For computing and rendering. Not /dev/dri/card*, which drive the screens. */
static const struct {
	const char *folder;
	const char *names;
} gpus[] = {
	{ "/dev/dri", "renderD*" },
	{ "/dev", "kfd" },
	{ "/dev", "nvidia*" },
	{ "/dev", "dxg" },
};

const char *device_judge(dev_t number, const char *class, const char *name)
{
	const char *by_number = pool_format("%u:%u", major(number), minor(number));
	const char *by_name = pool_format("%s/%s", class, name);

	for (size_t i = 0; i < COUNT(refused); i++)
		if (name_matches(by_number, refused[i].patterns) ||
		    name_matches(by_name, refused[i].patterns))
			return refused[i].objection;
	return NULL;
}

static const char *name_behind(const char *link)
{
	const char *real = path_resolve(link);

	return real ? path_name(real) : "";
}

const char *device_objection(const char *path, const struct stat *about)
{
	const char *entry =
		pool_format("/sys/dev/char/%u:%u", major(about->st_rdev), minor(about->st_rdev));

	if (S_ISBLK(about->st_mode))
		return "it is a block device, which would open every file on it; mount it on the "
		       "host, and share that with --ro or --rw";
	if (!S_ISCHR(about->st_mode))
		return "it is no device; see --ro, --rw and --socket";
	/* Elsewhere, a task could put another in its place between this check and the mount. */
	if (!path_within(path, "/dev"))
		return "it is not in /dev; name the device there";
	return device_judge(about->st_rdev, name_behind(path_join(entry, "subsystem")),
			    name_behind(entry));
}

static int add_device(struct policy_parser *parser, const char *spelled, const char *real,
		      const struct stat *about, struct error *err)
{
	const char *objection = device_objection(real, about);

	if (objection)
		return fail(err, "%s", objection);
	if (access(real, R_OK) < 0 && access(real, W_OK) < 0)
		return fail(err,
			    "you may not open it yourself; ask to join the group that owns it");
	return grant_add(parser, (struct grant){ .kind = GRANT_DEVICE, .device = about->st_rdev },
			 spelled, NULL, err);
}

/* The devices right in the folder. Links and other folders are passed over. */
static int add_matching(struct policy_parser *parser, const char *folder, const char *pattern,
			struct error *err)
{
	strings names = { 0 };
	struct stat about;

	if (list_folder(AT_FDCWD, folder, &names) < 0 && errno != ENOENT)
		return fail_errno(err, "cannot list %s", folder);
	strings_sort_unique(&names);
	FOR_EACH (name, names) {
		const char *path = path_join(folder, *name);

		if (name_matches(*name, pattern) && lstat(path, &about) == 0 &&
		    (S_ISCHR(about.st_mode) || S_ISBLK(about.st_mode)) &&
		    add_device(parser, path, path, &about, err) < 0)
			return fail_within(err, "%s", path);
	}
	return 0;
}

strings devices_of_gpus(void)
{
	strings devices = { 0 };

	for (size_t i = 0; i < COUNT(gpus); i++)
		FOR_EACH (name, names_in(AT_FDCWD, gpus[i].folder)) {
			const char *path = path_join(gpus[i].folder, *name);

			if (name_matches(*name, gpus[i].names) &&
			    S_ISCHR(file_mode(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW)) &&
			    access(path, R_OK) == 0)
				APPEND(devices, path);
		}
	strings_sort_unique(&devices);
	return devices;
}

static int add_gpus(struct policy_parser *parser, struct error *err)
{
	size_t before = parser->policy.grants.count;

	for (size_t i = 0; i < COUNT(gpus); i++)
		TRY(add_matching(parser, gpus[i].folder, gpus[i].names, err));
	/* A layer serves many machines. */
	if (parser->policy.grants.count > before || parser->layer != LAYER_FLAGS)
		return 0;
	return fail(err, "this machine has no /dev/dri/renderD*, /dev/kfd, /dev/nvidia* or "
			 "/dev/dxg; load the GPU's driver");
}

int device_take(struct option_target to, const char *value, struct error *err)
{
	size_t before = to.parser->policy.grants.count;
	const char *real;
	struct stat about;

	if (strcasecmp(value, "gpu") == 0)
		return add_gpus(to.parser, err);
	TRY(policy_resolve(to.parser, value, &real, err));
	if (stat(real, &about) < 0)
		return fail_errno(err, "cannot look at it");
	if (!S_ISDIR(about.st_mode))
		return add_device(to.parser, value, real, &about, err);
	TRY(policy_check_links(to.parser, value, err));
	TRY(add_matching(to.parser, real, "*", err));
	return to.parser->policy.grants.count > before
		       ? 0
		       : fail(err, "there is no device in that folder");
}
