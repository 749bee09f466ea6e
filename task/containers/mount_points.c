#include "task/containers/mount_points.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "common/string_list.h"
#include "policy/plan/etc.h"
#include "worktree/host/copy.h"

#include <sys/stat.h>
#include <unistd.h>

/* The grant that `target` lies beneath, unless another mount lies between them. */
static const struct grant *grant_around(const struct policy *policy, const char *target)
{
	const struct grant *around = NULL;
	strings others = CONCAT(policy->scratch.items);

	FOR_EACH (grant, policy->grants)
		if (path_beneath(target, grant->target) &&
		    (!around || path_beneath(grant->target, around->target)))
			around = grant;
	FOR_EACH (mirror, policy->mirrors)
		APPEND(others, mirror->target);
	FOR_EACH (other, others)
		if (around && path_beneath(target, *other) && path_beneath(*other, around->target))
			return NULL;
	return around;
}

static int make_entry(const char *source, const char *path, bool is_folder)
{
	autoclose int top = open_directory(AT_FDCWD, source);
	autoclose int parent = top < 0 ? -1 : open_parent_beneath(top, path, true);
	const char *name = path_name(path_join("/", path));
	struct stat above;

	if (parent < 0 || fstat(parent, &above) < 0)
		return -1;
	if ((is_folder ? mkdirat(parent, name, 0777) : mknodat(parent, name, S_IFREG | 0666, 0)) <
	    0)
		return errno == EEXIST ? 0 : -1;
	return caller()->is_root
		       ? fchownat(parent, name, above.st_uid, above.st_gid, AT_SYMLINK_NOFOLLOW)
		       : 0;
}

static int make_point(const struct policy *policy, const char *target, bool is_folder,
		      struct error *err)
{
	const struct grant *around = grant_around(policy, target);
	const char *below = around ? path_below(target, around->target) : NULL;

	/* The task has another .git than the host. */
	if (!around || around->kind != GRANT_FILES || strcasestr(below, "/.git/"))
		return 0;

	const char *path = path_moved(target, around->target, around->source);

	if (file_exists(AT_FDCWD, path))
		return 0;
	if (!around->writable)
		return fail(err, "cannot make %s, as %s is mounted read-only; make %s first",
			    target, around->target, path);
	if (make_entry(around->source, below + 1, is_folder) == 0)
		return 0;
	if (errno == ELOOP || errno == ENOTDIR)
		return fail(
			err,
			"cannot make %s, as a link or a file is on the way to %s; name the real "
			"place",
			target, path);
	return fail_errno(err, "cannot make %s, for %s", path, target);
}

int mount_points_make(struct run *run, struct error *err)
{
	const struct policy *policy = &run->policy;
	const char *directory = policy->directory ?: run->image.directory;

	if (!run->invocation.container)
		return 0;
	FOR_EACH (grant, policy->grants)
		TRY(make_point(policy, grant->target,
			       S_ISDIR(file_mode(AT_FDCWD, grant->source, 0)), err));
	FOR_EACH (mirror, policy->mirrors)
		TRY(make_point(policy, mirror->target, true, err));
	FOR_EACH (folder, policy->scratch)
		TRY(make_point(policy, *folder, true, err));
	FOR_EACH (file, etc_network_files())
		TRY(make_point(policy, *file, false, err));
	return directory && directory[0] == '/'
		       ? make_point(policy, path_tidy(directory, "/"), true, err)
		       : 0;
}

int mount_points_make_start(struct run *run, struct error *err)
{
	const struct worktree *worktree = run->workspace.worktree;
	const struct mount_step *shown = mount_plan_top(&run->plan.mounts, run->plan.directory);

	if (!run->invocation.container || !worktree || !shown || !shown->is_worktree)
		return 0;

	const char *checkout = worktree_checkout(worktree);
	const char *path =
		path_moved(path_tidy(run->plan.directory, "/"), shown->target, shown->source);

	if (!path || !path_beneath(path, checkout))
		return 0;
	path = path_below(path, checkout) + 1;

	/* A link on the way is for init to follow. */
	autoclose int there = worktree_open_file(worktree, path, O_PATH);

	if (there >= 0 || errno != ENOENT || make_entry(checkout, path, true) == 0)
		return 0;
	return fail_errno(err, "cannot make %s", run->plan.directory);
}
