/*
 * Process 1 of a sandbox: it builds the walls around itself, in the order of build_walls(), and all
 * that runs there inherits them. It watches its channel rather than asking for a parent-death
 * signal, which is tied to a thread and would kill tasks that were started from a thread pool.
 */
#include "launcher/inside.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/files.h"
#include "base/process.h"
#include "launcher/keyring.h"
#include "mounts/build.h"
#include "probes/walls.h"
#include "seccomp/privileges.h"

#include <sched.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>

/* Threads count too. */
enum { PROCESSES_BY_DEFAULT = 16384 };

/*
 * Since Linux 5.14 this counts the processes of one user namespace, and init's is new. The caller's
 * own limit goes on counting all of the user's, so a task gets no more than half of that.
 */
static int cap_processes(struct error *err)
{
	struct rlimit cap;

	if (getrlimit(RLIMIT_NPROC, &cap) < 0)
		return fail_errno(err, "cannot read the limit on processes");
	cap.rlim_cur =
		cap.rlim_cur / 2 < PROCESSES_BY_DEFAULT ? cap.rlim_cur / 2 : PROCESSES_BY_DEFAULT;
	cap.rlim_max = cap.rlim_cur;
	return setrlimit(RLIMIT_NPROC, &cap) < 0 ? fail_errno(err, "cannot cap the processes") : 0;
}

static int enter_limits(const struct limits_plan *limits, int control, struct error *err)
{
	if (limits->awaits_scope && channel_receive(control, &(char){ 0 }, 1) < 0)
		return fail_errno(err, "init was not moved to the task's scope");
	FOR_EACH (file, limits->cgroups)
		if (write_setting(*file, "0") < 0)
			return fail_errno(err, "cannot write '0' to %s", *file);
	return limits->has_process_cap ? 0 : cap_processes(err);
}

static int shed_descriptors(const struct mount_plan *mounts, const struct descriptors *fds,
			    int setup, struct error *err)
{
	LIST(int) kept = { 0 };

	APPEND(kept, setup);
	APPEND(kept, mounts->changes_tree);
	for (int i = FD_CONTROL; i < FD_COUNT; i++)
		APPEND(kept, fds->of[i]);
	FOR_EACH (step, mounts->steps)
		if (step->tree >= 0)
			APPEND(kept, step->tree);
	FOR_EACH (layer, mounts->layers)
		APPEND(kept, layer->tree);
	TRY(descriptors_become_streams(fds->of, err));
	if (process_close_others(kept.items, kept.count) < 0)
		return fail_errno(err, "cannot close the caller's descriptors");
	return setsid() < 0 ? fail_errno(err, "cannot leave the caller's terminal") : 0;
}

static int enter_namespaces(const char *hostname, struct error *err)
{
	if (unshare(CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP) < 0)
		return fail_errno(err, "cannot create the task's namespaces");
	if (sethostname(hostname, strlen(hostname)) < 0)
		return fail_errno(err, "cannot set the host name");
	return 0;
}

static int take_identity(const struct identity *identity, int setup, struct error *err)
{
	if (channel_receive(setup, &(char){ 0 }, 1) < 0)
		return fail_errno(err, "init's ids were not mapped");
	TRY(identity_assume(identity, err));
	/* For the others, see keyring.h. */
	return identity->is_unmapped ? keyring_leave(err) : 0;
}

static int join_network(int setup, struct error *err)
{
	autoclose int network = -1;

	if (channel_receive_with(setup, &(char){ 0 }, 1, &network, 1) < 0 ||
	    setns(network, CLONE_NEWNET) < 0)
		return fail_errno(err, "cannot join the task's network");
	return 0;
}

static int build_root(const struct plan *plan, int setup, struct error *err)
{
	mode_t callers_mask = umask(022);
	struct mount_builder *builder;

	TRY(mounts_begin(&plan->mounts, &builder, err));
	STEP("network", join_network(setup, err));
	TRY(mounts_finish(&plan->mounts, builder, err));
	umask(callers_mask);
	if (setrlimit(RLIMIT_NOFILE, &plan->limits.callers_files) < 0)
		return fail_errno(err, "cannot restore the limit on open files");
	if (chdir(plan->directory) == 0)
		return 0;
	error_set(err, STATUS_FAILED, errno, "cannot start in %s", plan->directory);
	return fail_advising(err, "--chdir, which outweighs an image's WorkingDir, names a folder "
				  "that the task has; see 'cordon why'");
}

static int show_view(int start, struct error *err)
{
	autoclose int root = open("/", O_PATH | O_CLOEXEC);
	autoclose int namespace = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);
	autoclose int table = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC);
	const int view[] = {
		[VIEW_ROOT] = root, [VIEW_NAMESPACE] = namespace, [VIEW_TABLE] = table
	};

	if (root < 0 || namespace < 0 || table < 0 ||
	    channel_send_fds(start, view, COUNT(view)) < 0)
		return fail_errno(err, "cannot show the supervisor the task's mounts");
	return 0;
}

/* Only a writable overlay has folders that the kernel will not rename (seccomp/renames.h). */
static bool traps_renames(const struct attendant *own)
{
	const struct mount_plan *mounts = &own->plan->mounts;

	return (mounts->changes || mounts->layers.count) && own->fds->of[FD_PROGRAM] < 0;
}

/* Where no listener can be had, renames pass as they are, and a setuid mode gets ENOSYS. */
static int hand_calls_over(struct attendant *own, bool modes, struct error *err)
{
	if (traps_renames(own))
		own->listener =
			syscall_filter_listen(modes ? FILTER_MODES_AND_RENAMES : FILTER_RENAMES);
	else if (modes)
		own->listener = syscall_filter_listen(FILTER_MODES);
	return modes && own->listener < 0 ? syscall_filter_load(FILTER_MODES, err) : 0;
}

/* The plan names no filter, so it cannot name one that is not a task's. */
static int load_filters(struct attendant *own, struct error *err)
{
	bool nests = own->plan->user_namespaces;
	bool is_roots = own->plan->identity.is_unmapped;
	bool is_root_inside = own->plan->identity.inner.uid == 0;

	if (!is_roots)
		TRY(syscall_filter_load(nests ? FILTER_NESTING_TASK : FILTER_TASK, err));
	else if (!is_root_inside)
		TRY(syscall_filter_load(nests ? FILTER_NESTING_ROOT_TASK : FILTER_ROOT_TASK, err));
	else
		TRY(syscall_filter_load(
			nests ? FILTER_NESTING_ROOT_INSTALLER : FILTER_ROOT_INSTALLER, err));
	TRY(hand_calls_over(own, is_roots && is_root_inside, err));
	return is_root_inside ? syscall_filter_load(FILTER_FAKE_CHOWN, err) : 0;
}

static int build_walls(struct attendant *own, int setup, struct error *err)
{
	const struct plan *plan = own->plan;
	const int *fds = own->fds->of;

	/* Before any wait, or the setup process's channels would stay open if it were killed. */
	STEP("descriptors", shed_descriptors(&plan->mounts, own->fds, setup, err));
	/* Before the cgroup namespace, whose root is the cgroup that init is in then. */
	STEP("limits", enter_limits(&plan->limits, fds[FD_CONTROL], err));
	STEP("namespaces", enter_namespaces(plan->hostname, err));
	/* Before the mounts: a process whose ids are not mapped cannot create a file. */
	STEP("identity", take_identity(&plan->identity, setup, err));
	STEP("mounts", build_root(plan, setup, err));
	if (fds[FD_START] >= 0)
		STEP("mounts", show_view(fds[FD_START], err));
	STEP("terminal", pty_create(&plan->command.pty, fds[FD_TERMINAL], &own->terminal, err));
	STEP("privileges", privileges_bound(err));
	STEP("privileges", privileges_drop(err));
	STEP("landlock", landlock_restrict(&plan->landlock, fds[FD_PROGRAM], err));
	/* Last, because the filter forbids the calls that the steps above make. */
	STEP("seccomp", load_filters(own, err));
	return 0;
}

void init_main(const struct plan *plan, const struct descriptors *fds, int setup)
{
	struct attendant own = { .plan = plan, .fds = fds, .terminal = -1, .listener = -1 };
	struct error err = { 0 };

	prctl(PR_SET_NAME, INIT_TITLE, 0, 0, 0);

	int status = build_walls(&own, setup, &err) < 0 ? -1 : attend(&own, &err);

	if (status < 0)
		channel_send(fds->of[FD_CONTROL], &err, sizeof err);
	/* Now, so that the supervisor can end the proxy while the kernel takes the mounts down. */
	close(fds->of[FD_CONTROL]);
	_exit(status < 0 ? STATUS_FAILED : status);
}
