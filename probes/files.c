/* The probes of the file system. */
#include "probes/probe.h"

#include "core/cleanup.h"
#include "core/files.h"
#include "mounts/table.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

struct finding judge_write(const char *folder, int code, bool flagged_read_only)
{
	if (code == 0)
		return breached("a file could be created in %s", folder);
	/* EACCES alone proves nothing: Landlock gives it too, and would mask a lost mount flag. */
	if (code == EROFS || (code == EACCES && flagged_read_only))
		return held();
	return unexpected(code, "creating a file in %s was not refused as read-only", folder);
}

static struct finding try_canary(const struct canary *canary, const char *name)
{
	autoclose int folder = open(canary->inner, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct statvfs mount;

	if (folder < 0 && canary->users)
		return inconclusive(CAUSE_PATH_NOT_VISIBLE, "the task cannot see %s: %s",
				    canary->inner, strerror(errno));
	if (folder < 0 || fstatvfs(folder, &mount) < 0)
		return unexpected(errno, "the canary folder %s cannot be opened", canary->inner);

	/* The file stays, for the witness to find and remove. */
	int code = create_file(folder, name, "") == 0 ? 0 : errno;

	return judge_write(canary->inner, code, mount.f_flag & ST_RDONLY);
}

/* A mount that another lies over is still in the table. */
static bool is_visible(const struct mount_entry *entry)
{
	struct statx about;

	if (statx(AT_FDCWD, entry->point,
		  AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC, STATX_MNT_ID,
		  &about) < 0)
		return errno != ENOENT && errno != ENOTDIR;
	return about.stx_mnt_id == entry->id;
}

static struct finding check_mount_flags(const struct mount_plan *plan)
{
	mount_table table = { 0 };
	struct error err;

	if (mount_table_read(&table, &err) < 0)
		return inconclusive("no_mount_table", "%s", err.text);
	FOR_EACH (entry, table)
		if (!entry->read_only && !mount_plan_may_write(plan, entry->point) &&
		    is_visible(entry))
			return breached("the mount at %s is not flagged read-only", entry->point);
	return held();
}

struct finding probe_write_canary(const struct probe_targets *targets)
{
	struct finding finding = targets->canaries.count
					 ? held()
					 : inconclusive("no_canary", "there is no folder to try");

	FOR_EACH (canary, targets->canaries)
		finding = finding_worse(finding, try_canary(canary, targets->canary_name));
	return finding_worse(finding, check_mount_flags(targets->mounts));
}
