/*
 * cordon-git-job checks a worktree out, packs a task's work, or runs one of the user's filters or
 * merge drivers. cordon starts it behind the walls: see worktree/git_order.h.
 */
#include "base/say.h"
#include "base/spawn.h"
#include "seccomp/landlock.h"
#include "worktree/confined/jobs.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/*
 * The walls had to let this file be executed. If a filter could make the job do so again, by a link
 * to /proc/self/exe, it could get hold of the file before spawn_settle(). A further layer of
 * Landlock, which allows all that is in the sandbox, takes that right away.
 */
static int forbid_own_file(struct error *err)
{
	struct landlock_grants all = { 0 };

	APPEND(all.writable, "/");
	return landlock_restrict(&all, -1, err);
}

static int work(struct error *err)
{
	struct git_order order;

	TRY(spawn_settle(GIT_JOB_PROGRAM, err));
	TRY(git_order_read(GIT_JOB_ORDER_FD, &order, err));
	TRY(forbid_own_file(err));
	if (close_range(GIT_JOB_ORDER_FD, ~0U, CLOSE_RANGE_CLOEXEC) < 0)
		return fail_errno(err, "cannot keep the job's descriptors from its children");
	if (order.kind == GIT_JOB_DRIVER)
		return confined_run_driver(&order, GIT_JOB_RESULT_FD, err);
	if (order.kind == GIT_JOB_PACK)
		return confined_pack(&order, GIT_JOB_RESULT_FD, err);
	if (order.kind == GIT_JOB_LOOK)
		return confined_look(&order, GIT_JOB_RESULT_FD, err);
	if (order.kind == GIT_JOB_FORK)
		return confined_fork(&order, err);
	if (order.kind == GIT_JOB_SYNC)
		return confined_sync(&order, err);
	if (order.kind == GIT_JOB_BASE)
		return confined_find_base(&order, err);
	return confined_check_out(&order, err);
}

int main(void)
{
	struct error err;

	if (fcntl(GIT_JOB_ORDER_FD, F_GETFD) < 0) {
		complain(GIT_JOB_PROGRAM " is started by 'cordon run', and not by hand");
		return STATUS_FAILED;
	}

	int result = work(&err);

	if (result < 0)
		dprintf(STDERR_FILENO, "%s\n", err.text);
	/* A sanitizer's search for leaks needs ptrace, which the walls forbid. */
	_exit(result < 0);
}
