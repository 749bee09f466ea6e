/*
 * Process 1 of a sandbox. It watches its channel rather than asking for a parent-death signal,
 * which is tied to a thread and would kill tasks that were started from a thread pool.
 */
#include "task/sandbox.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/process.h"
#include "common/arguments.h"
#include "mounts/build.h"
#include "seccomp/privileges.h"
#include "task/covers/watch.h"

#include <sched.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int shed_descriptors(const struct plan *plan, const struct job *job, int control,
			    struct error *err)
{
	LIST(int) kept = { 0 };

	APPEND(kept, control);
	APPEND(kept, job->extra);
	APPEND(kept, job->program);
	APPEND(kept, job->order);
	APPEND(kept, job->handover);
	APPEND(kept, job->pty ? job->pty->channel : -1);
	FOR_EACH (step, plan->mounts.steps)
		if (step->tree >= 0)
			APPEND(kept, step->tree);
	if (plan->mounts.changes)
		APPEND(kept, plan->mounts.changes_tree);
	for (int fd = 0; fd < 3; fd++)
		if (dup2(job->streams[fd], fd) < 0)
			return fail_errno(err, "cannot set up the standard streams");
	if (process_close_others(kept.items, kept.count) < 0)
		return fail_errno(err, "cannot close the caller's descriptors");
	return setsid() < 0 ? fail_errno(err, "cannot leave the caller's terminal") : 0;
}

static int enter_namespaces(const char *hostname, struct error *err)
{
	if (unshare(CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP) < 0)
		return fail_over_identity(err, "cannot create the task's namespaces");
	if (sethostname(hostname, strlen(hostname)) < 0)
		return fail_errno(err, "cannot set the host name");
	return 0;
}

static int take_identity(const struct identity *identity, int control, struct error *err)
{
	char mapped;

	if (channel_receive(control, &mapped, 1) < 0)
		return fail_errno(err, "the supervisor did not map the ids");
	TRY(identity_assume(identity, err));
	/* A stranger has a quota of keys to itself. For the others, see keyring.h. */
	return identity->stranger ? keyring_leave(err) : 0;
}

static int join_network(int control, struct error *err)
{
	autoclose int network = -1;

	if (channel_receive_with(control, &(char){ 0 }, 1, &network, 1) < 0 ||
	    setns(network, CLONE_NEWNET) < 0)
		return fail_errno(err, "cannot join the task's network");
	return 0;
}

static int build_root(const struct plan *plan, int control, struct error *err)
{
	mode_t callers_mask = umask(022);
	struct mount_builder *builder;

	TRY(mounts_begin(&plan->mounts, &builder, err));
	STEP("network", join_network(control, err));
	TRY(mounts_finish(&plan->mounts, builder, err));
	umask(callers_mask);
	if (chdir(plan->directory) == 0)
		return 0;
	error_set(err, STATUS_FAILED, errno, "cannot start in %s", plan->directory);
	return fail_advising(err, "--chdir, which outweighs an image's WorkingDir, names a folder "
				  "that the task has; see 'cordon why'");
}

static int load_filters(const struct plan *plan, int *listener, struct error *err)
{
	if (plan->filter == FILTER_ROOT_INSTALLER || plan->filter == FILTER_NESTING_ROOT_INSTALLER)
		TRY(syscall_filter_listen(plan->filter, listener, err));
	else
		TRY(syscall_filter_load(plan->filter, err));
	return plan->identity.inner.uid == 0 ? syscall_filter_load(FILTER_PRETENCE, err) : 0;
}

static int build_walls(const struct plan *plan, const struct job *job, struct attendance *own,
		       struct error *err)
{
	STEP("limits", limits_enter(job->limits, err));
	STEP("descriptors", shed_descriptors(plan, job, own->control, err));
	STEP("namespaces", enter_namespaces(plan->hostname, err));
	/* Before the mounts: a process whose ids are not mapped cannot create a file. */
	STEP("identity", take_identity(&plan->identity, own->control, err));
	STEP("mounts", build_root(plan, own->control, err));
	if (job->shows_view)
		STEP("mounts", cover_watch_show_view(job->extra, err));
	STEP("terminal", pty_create(job->pty, &own->terminal, err));
	STEP("privileges", privileges_bound(err));
	STEP("privileges", privileges_drop(err));
	STEP("landlock", landlock_restrict(&plan->landlock, err));
	/* Last, because the filter forbids the calls that the steps above make. */
	STEP("seccomp", load_filters(plan, &own->listener, err));
	return 0;
}

void init_main(const struct plan *plan, const struct job *job, int control)
{
	struct error err = { 0 };
	struct attendance own = { control, -1, -1 };
	int status = STATUS_FAILED;

	arguments_conceal();
	if (build_walls(plan, job, &own, &err) == 0)
		status = job_attend(plan, job, own);
	else
		channel_send(control, &err, sizeof err);
	/* Now, so that the supervisor can end the proxy while the kernel takes the mounts down. */
	close(control);
	_exit(status);
}
