#include "task/own_mounts.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/files.h"
#include "base/text.h"
#include "common/child.h"
#include "mounts/tree.h"
#include "policy/plan/mounts.h"
#include "task/home/scratch_view.h"
#include "task/running.h"
#include "worktree/underlay.h"

#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

static int open_step(const struct mount_step *step, int root)
{
	return step ? open_directory(root, pool_format(".%s", step->target)) : -1;
}

struct own_mounts own_mounts_open(const struct mount_plan *plan, struct workspace workspace,
				  int root, int namespace)
{
	const char *top = workspace_top(workspace);
	const struct mount_step *step = top ? mount_plan_top(plan, top) : NULL;

	/* A grant can lie over it. */
	if (step && (step->kind != MOUNT_SHARE || !text_equal(step->target, top) ||
		     (workspace.worktree && !step->is_worktree)))
		step = NULL;

	bool lends_namespace = (step && (step->is_layered || workspace.in_place)) ||
			       (plan->steps.count && plan->steps.items[0].kind == MOUNT_IMAGE);

	return (struct own_mounts){
		.workspace = open_step(step, root),
		.home = open_step(mount_plan_kept_home(plan), root),
		.namespace = lends_namespace ? fcntl(namespace, F_DUPFD_CLOEXEC, 0) : -1,
		.hold = -1,
	};
}

struct mount_numbers own_mounts_numbers(const struct own_mounts *mounts)
{
	return (struct mount_numbers){ .workspace = mounts->workspace,
				       .home = mounts->home,
				       .namespace = mounts->namespace };
}

void own_mounts_close(struct own_mounts *mounts)
{
	close_fd(&mounts->workspace);
	close_fd(&mounts->home);
	close_fd(&mounts->namespace);
	close_fd(&mounts->hold);
}

static int borrow(const struct task *task, int64_t number, int flags, int *fd)
{
	const char *path = pool_format("/proc/%d/fd/%d", task->record.supervisor.pid, (int)number);

	return number < 0 ? 0 : (*fd = open(path, flags | O_CLOEXEC));
}

int own_mounts_borrow(const struct task *task, struct own_mounts *mounts, struct error *err)
{
	const struct mount_numbers *numbers = &task->record.mounts;

	if (!numbers->workspace)
		return fail(err, "%s was started by an earlier version of cordon; stop it first",
			    task->name);
	/* First, so that a task which runs at the end of this cannot have begun its save. */
	mounts->hold = underlay_hold(task->path);
	if (borrow(task, numbers->workspace, O_PATH | O_DIRECTORY, &mounts->workspace) < 0 ||
	    borrow(task, numbers->home, O_PATH | O_DIRECTORY, &mounts->home) < 0 ||
	    borrow(task, numbers->namespace, O_RDONLY | O_NONBLOCK, &mounts->namespace) < 0)
		return fail_errno(err, "cannot reach the files of %s", task->name);
	/* The supervisor closes them, and may use their numbers again, only once init is gone. */
	if (!task_still_runs(task) || !process_state(task->record.supervisor))
		return fail(err, "%s has ended meanwhile; try again", task->name);
	return 0;
}

/* In a child, as a mount can be cloned only from within its namespace. */
static int send_clone(const struct own_mounts *mounts, const char *place, bool covered, int channel,
		      struct error *err)
{
	autoclose int owner = ioctl(mounts->namespace, NS_GET_USERNS);
	struct mount_attr sealed = { .attr_set = TREE_SEALED, .propagation = MS_PRIVATE };

	if (owner < 0 || setns(owner, CLONE_NEWUSER) < 0 ||
	    setns(mounts->namespace, CLONE_NEWNS) < 0)
		return fail_errno(err, "cannot reach the task's mounts");

	const char *path = pool_format(".%s", place);
	unsigned reach = AT_EMPTY_PATH | (covered ? AT_RECURSIVE : 0);
	autoclose int folder =
		covered ? open_directory(mounts->workspace, path)
			: scratch_open(mounts->workspace, path, O_PATH | O_DIRECTORY);
	autoclose int tree = folder < 0 ? -1
					: (int)syscall(SYS_open_tree, folder, "",
						       OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | reach);

	if (tree < 0 || syscall(SYS_mount_setattr, tree, "", reach, &sealed, sizeof sealed) < 0 ||
	    channel_send_fds(channel, &tree, 1) < 0)
		return fail_errno(err, "cannot share the task's files");
	return 0;
}

int own_mounts_clone(const struct own_mounts *mounts, const char *place, bool covered,
		     struct error *err)
{
	autoclose int own_end = -1;
	autoclose int childs_end = -1;
	int tree;

	if (mounts->workspace < 0 || mounts->namespace < 0)
		return fail(err, "a grant lies over the task's workspace");
	if (channel_open(&own_end, &childs_end) < 0)
		return fail_errno(err, "cannot make a channel");
	TRY(IN_CHILD("the sharing", send_clone(mounts, place, covered, childs_end, err), err));
	return channel_receive_fds(own_end, &tree, 1) == 1
		       ? tree
		       : fail_errno(err, "cannot share the task's files");
}
