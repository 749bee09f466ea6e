/*
 * Version 2: one cgroup, beneath the caller's if that is the caller's to divide, and else in a
 * scope that systemd is asked for (scope.h).
 *
 * A cgroup that holds processes cannot hand controllers down. So its processes wait in a child,
 * cordon-callers, for as long as there is a task beside that; the last task to go puts them back.
 * They never leave the cgroup's limits.
 */
#include "task/limits/limits.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/caller.h"
#include "task/limits/scope.h"

#include <sys/file.h>
#include <sys/stat.h>

#define CALLERS CGROUP_PREFIX "callers"
#define LOCK_WAIT SECONDS(30)
#define MOVING_WAIT SECONDS(5)

/* Against other launches and ends in the same cgroup. Returns a descriptor that holds the lock. */
static int lock(const char *folder, struct error *err)
{
	int64_t deadline = clock_now() + LOCK_WAIT;
	autoclose int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	while (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0)
		if (errno != EWOULDBLOCK || !cgroup_pause(deadline))
			return fail_errno(err, "cannot lock the cgroup %s", folder);
	return take_fd(&fd);
}

/* Over and over, as they fork meanwhile, and one that is ending cannot be moved. */
static int move_processes(const char *from, const char *to, struct error *err)
{
	int64_t deadline = clock_now() + MOVING_WAIT;
	strings pids;

	while ((pids = text_words(cgroup_read(from, "cgroup.procs"))).count) {
		FOR_EACH (pid, pids) {
			if (text_equal(*pid, "0"))
				return fail(
					err,
					"%s holds a process of another PID namespace; start cordon "
					"in a cgroup of its own",
					from);
			if (write_setting(path_join(to, "cgroup.procs"), *pid) < 0 &&
			    errno != ESRCH)
				return fail_errno(err, "cannot move process %s to %s", *pid, to);
		}
		if (cgroup_read(from, "cgroup.procs")[0] && !cgroup_pause(deadline))
			return fail(err, "the processes in %s cannot be moved; try again", from);
	}
	return 0;
}

static int make_room(struct task *task, const char *parent, struct error *err)
{
	const char *callers = path_join(parent, CALLERS);

	/* The machine's top cgroup has no type, and the rule is not for it. */
	if (!cgroup_has(parent, "cgroup.type"))
		return 0;
	TRY(task_note(task, NOTE(.divided_cgroup = parent), err));
	if (mkdir(callers, 0755) < 0 && errno != EEXIST)
		return fail_errno(err, "cannot make a cgroup in %s", parent);
	return move_processes(parent, callers, err);
}

/* The first controller that is needed and that `parent` has not been given, or NULL. */
static const char *lacking_controller(const char *parent, const struct limit_policy *asked)
{
	const char *offered = cgroup_read(parent, "cgroup.controllers");

	for (enum controller i = 0; i < CONTROLLER_COUNT; i++)
		if (cgroup_amount(asked, i) && !cgroup_lists(offered, controller_names[i]))
			return controller_names[i];
	return NULL;
}

static int hand_down(const char *parent, const struct limit_policy *asked, struct error *err)
{
	const char *offered = cgroup_read(parent, "cgroup.controllers");

	for (enum controller i = 0; i < CONTROLLER_COUNT; i++)
		/* That for memory also without a limit, as it knows the peak. */
		if (cgroup_amount(asked, i) ||
		    (i == CONTROLLER_MEMORY && cgroup_lists(offered, controller_names[i])))
			TRY(cgroup_write(parent, "cgroup.subtree_control",
					 pool_format("+%s", controller_names[i]), err));
	return 0;
}

static int set_limits(const char *folder, const struct limit_policy *asked, struct error *err)
{
	int64_t quota = cgroup_amount(asked, CONTROLLER_CPU);
	int64_t processes = cgroup_amount(asked, CONTROLLER_PIDS);

	if (quota)
		TRY(cgroup_write(folder, "cpu.max",
				 pool_format("%lld %d", (long long)quota, CPU_PERIOD), err));
	if (processes)
		TRY(cgroup_write_number(folder, "pids.max", processes, err));
	if (!asked->memory)
		return 0;
	TRY(cgroup_write_number(folder, "memory.max", asked->memory, err));
	return cgroup_limit_swap(folder, "memory.swap.max", 0, err);
}

static int make_beneath(struct limits *limits, struct task *task, const char *parent,
			struct error *err)
{
	autoclose int held = lock(parent, err);
	const char *folder;

	TRY(held);
	TRY(make_room(task, parent, err));
	TRY(hand_down(parent, &limits->asked, err));
	TRY(cgroup_make(task, parent, &folder, err));
	for (size_t i = 0; i < CONTROLLER_COUNT; i++)
		limits->folders[i] = folder;
	return set_limits(folder, &limits->asked, err);
}

static int make_in_scope(struct limits *limits, struct task *task, const char *own,
			 struct error *err)
{
	const char *scope;

	TRY(scope_start(task, own, &scope, err));
	limits->scope = scope;

	const char *lacking = lacking_controller(scope, &limits->asked);

	if (lacking && caller()->is_root)
		return fail(err,
			    "systemd has no %s controller to hand on; boot with cgroup_enable=%s",
			    lacking, lacking);
	if (lacking)
		return fail(
			err,
			"systemd does not give users the %s controller; run 'sudo systemctl edit "
			"user@.service', put 'Delegate=cpu memory pids' under [Service], and "
			"reboot",
			lacking);
	return make_beneath(limits, task, scope, err);
}

int version2_prepare(struct limits *limits, struct task *task, struct error *err)
{
	const char *own = cgroup_of(getpid(), NULL);

	if (!own)
		return fail(err, "no mount shows the cgroup that cordon is in; " CONTAINER_ADVICE);
	if (text_equal(path_name(own), CALLERS))
		own = path_parent(own);

	const char *lacking = lacking_controller(own, &limits->asked);
	bool is_writable = access(own, W_OK) == 0;

	if (systemd_is_running() && !(is_writable && systemd_has_delegated(own)))
		return make_in_scope(limits, task, own, err);
	if (!is_writable)
		return fail(err,
			    "this user cannot make a cgroup in %s, and there is no systemd to ask; "
			    "have that cgroup delegated; " CONTAINER_ADVICE,
			    own);
	if (lacking)
		return fail(err,
			    "the cgroup %s has no %s controller; enable it in "
			    "cgroup.subtree_control of "
			    "the one above, or add it to the unit's Delegate=",
			    own, lacking);
	return make_beneath(limits, task, own, err);
}

static bool has_tasks(const char *parent)
{
	FOR_EACH (name, names_in(AT_FDCWD, parent))
		if (text_after(*name, CGROUP_PREFIX) && !text_equal(*name, CALLERS))
			return true;
	return false;
}

int version2_release(const struct task *task, struct error *err)
{
	const char *parent = task->record.divided_cgroup;

	if (!parent || !cgroup_has(parent, CALLERS))
		return 0;

	autoclose int held = lock(parent, err);

	TRY(held);
	if (has_tasks(parent) || !cgroup_has(parent, CALLERS))
		return 0;
	/* It held processes, so it handed nothing down before. */
	TRY(cgroup_write(parent, "cgroup.subtree_control", "-memory -cpu -pids", err));
	TRY(move_processes(path_join(parent, CALLERS), parent, err));
	return cgroup_remove(path_join(parent, CALLERS), err);
}
