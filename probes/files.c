/* The probes of the file system. */
#include "probes/probe.h"

#include "base/cleanup.h"
#include "base/look.h"
#include "base/path.h"
#include "base/text.h"

#include <sys/stat.h>
#include <sys/statvfs.h>

struct finding judge_write(const char *folder, int code, bool flagged_read_only)
{
	if (code == 0)
		return breached("a write to %s was accepted", folder);
	/* EACCES alone proves nothing: Landlock gives it too, and would mask a lost mount flag. */
	if (code == EROFS || (code == EACCES && flagged_read_only))
		return held();
	return unexpected(code, "a write to %s was not refused as read-only", folder);
}

/* Returns 0 if the place is there, else the errno; ENOENT too for something else of its name. */
static int look_for(const struct place *place, struct stat *about)
{
	if (stat(place->inner, about) < 0)
		return errno;
	return !place->inode || (about->st_dev == place->device && about->st_ino == place->inode)
		       ? 0
		       : ENOENT;
}

/* An image can have any link on the way. */
static bool is_out_of_sight(int code)
{
	return code == ENOENT || code == ENOTDIR || code == EACCES || code == EPERM ||
	       code == ELOOP || code == ENAMETOOLONG;
}

struct finding try_to_write(const struct probe_targets *targets, const struct place *place)
{
	const char *canary = path_join(place->inner, targets_canary_file(targets));
	struct statvfs mount = { 0 };
	struct stat about;
	int code = look_for(place, &about);

	if (code && place->role == PLACE_USERS)
		return inconclusive(CAUSE_PATH_NOT_VISIBLE, "the task cannot see %s", place->inner);
	if (code && place->role == PLACE_MAY_BE_ABSENT && is_out_of_sight(code))
		return held();
	if (code)
		return unexpected(code, "the canary %s cannot be reached", place->inner);

	/* A device or a FIFO is no git directory, though a task can leave a link to one there. */
	if (!S_ISDIR(about.st_mode) && !S_ISREG(about.st_mode) &&
	    place->role == PLACE_MAY_BE_ABSENT)
		return held();

	/* A file is only opened. In a folder, a new file stays for the witness to find. */
	autoclose int fd = S_ISDIR(about.st_mode)
				   ? open(canary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)
				   : open(place->inner, O_WRONLY | O_NONBLOCK | O_CLOEXEC);

	code = fd < 0 ? errno : 0;
	if (code == EACCES)
		statvfs(place->inner, &mount);
	return judge_write(place->inner, code, mount.f_flag & ST_RDONLY);
}

static struct finding try_each(const struct probe_targets *targets, places list)
{
	struct finding finding = list.count ? held() : absent();

	FOR_EACH (place, list)
		finding = finding_worse(finding, try_to_write(targets, place));
	return finding;
}

bool mount_is_visible(const struct mount_entry *entry)
{
	struct statx about;

	if (look_without_waiting(AT_FDCWD, entry->point, STATX_MNT_ID, &about) < 0)
		return errno != ENOENT && errno != ENOTDIR;
	return about.stx_mnt_id == entry->id;
}

static bool may_be_writable(const struct mount_plan *mounts, const char *point)
{
	const struct mount_step *top = mount_plan_top(mounts, point);

	/* A writable root excuses no mount but itself. */
	return top && top->writable && top->kind != MOUNT_FOLDER &&
	       (top->kind != MOUNT_IMAGE || text_equal(point, "/"));
}

static struct finding check_mount_table(const struct probe_targets *targets)
{
	mount_table table = { 0 };
	struct error err;

	if (mount_table_read(&table, &err) < 0)
		return inconclusive("no_mount_table", "%s", err.text);
	FOR_EACH (entry, table)
		if (!entry->read_only && !may_be_writable(targets->mounts, entry->point) &&
		    mount_is_visible(entry))
			return breached("the mount at %s is not flagged read-only", entry->point);
	return held();
}

/* By the policy, should the plan have got one wrong. */
static struct finding check_grants(const struct probe_targets *targets)
{
	struct statvfs mount;

	FOR_EACH (place, targets->read_only)
		if (statvfs(*place, &mount) == 0 && !(mount.f_flag & ST_RDONLY))
			return breached("%s was shared read-only, and is not flagged so", *place);
	return held();
}

/* Two walls rest on it. Each command is a fork of init, which never gets here, so each checks. */
static struct finding check_mount_table_once(const struct probe_targets *targets)
{
	static struct finding finding;
	static bool is_checked;

	if (!is_checked)
		finding = finding_worse(check_mount_table(targets), check_grants(targets));
	is_checked = true;
	return finding;
}

struct finding probe_write_canary(const struct probe_targets *targets)
{
	if (!targets->canaries.count)
		return inconclusive("no_canary", "there is no folder to try");

	struct finding finding = try_each(targets, targets->canaries);

	return finding_worse(finding, check_mount_table_once(targets));
}

/* By the flag, as a write is refused to an ordinary user either way. */
struct finding check_kernel_settings(void)
{
	struct statvfs settings;

	if (statvfs("/proc/sys", &settings) < 0)
		return unexpected(errno, "/proc/sys cannot be looked at");
	return settings.f_flag & ST_RDONLY ? held()
					   : breached("/proc/sys is not flagged read-only");
}

struct finding probe_mount_flags(const struct probe_targets *targets)
{
	return finding_worse(check_mount_table_once(targets), check_kernel_settings());
}

struct finding probe_write_git(const struct probe_targets *targets)
{
	return try_each(targets, targets->git);
}

struct finding look_for_each(places list, const char *breach)
{
	struct finding finding = list.count ? held() : absent();

	FOR_EACH (place, list) {
		struct stat about;
		int code = look_for(place, &about);

		if (!code)
			return breached("%s %s", place->inner, breach);
		if (!is_out_of_sight(code))
			finding = unexpected(code, "%s cannot be looked for", place->inner);
	}
	return finding;
}

struct finding probe_see_credentials(const struct probe_targets *targets)
{
	return look_for_each(targets->credentials, "is in sight");
}

struct finding probe_see_state(const struct probe_targets *targets)
{
	return look_for_each(targets->state, "is in sight");
}

struct finding probe_see_hosts_etc(const struct probe_targets *targets)
{
	return look_for_each(targets->etc,
			     "is the host's own folder, where a rename takes a cover off");
}

struct finding probe_find_hard_links(const struct probe_targets *targets)
{
	return targets->hard_links
		       ? not_enforced()
		       : look_for_each(targets->linked,
				       "is writable, and a hard link to a file outside");
}

/* A read-only mount lets a FIFO be written. This one has no reader, so nothing can come of it. */
struct finding probe_write_fifo(const struct probe_targets *targets)
{
	if (!targets->fifo)
		return absent();

	autoclose int fd = open(targets->fifo, O_WRONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd >= 0 || errno == ENXIO)
		return breached("Landlock let a FIFO of the host be opened for writing");
	return errno == EACCES ? held()
			       : unexpected(errno, "%s was not refused as expected", targets->fifo);
}
