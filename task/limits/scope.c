#include "task/limits/scope.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "common/caller.h"
#include "common/process_id.h"
#include "common/program.h"
#include "task/limits/cgroup.h"

#include <limits.h>

#define SYSTEMD_WAIT SECONDS(30)
#define REMOVAL_WAIT SECONDS(1)

/* Limits that only somebody's decision puts on a unit, and how each reads when there is none. */
static const struct {
	const char *file;
	const char *none;
} budgets[] = {
	{ "memory.max", "max" }, { "memory.high", "max" }, { "memory.swap.max", "max" },
	{ "cpu.max", "max" },	 { "io.max", NULL },	   { "cpuset.cpus", NULL },
	{ "cpuset.mems", NULL },
};

bool systemd_is_running(void)
{
	/* It is given pids, so one that is only shown to a container will not do. */
	return access("/run/systemd/system", F_OK) == 0 &&
	       (namespace_of_self("pid") == FIRST_PID_NAMESPACE ||
		text_equal(read_setting("/proc/1/comm"), "systemd"));
}

struct placement systemd_placement(const char *folder, bool is_root)
{
	const char *path = path_below(folder, CGROUP_MOUNT) ?: "";
	struct placement found = { 0 };
	bool is_reached = is_root;

	FOR_EACH (name, text_pieces(path, '/')) {
		if (!is_reached) {
			is_reached = text_after(*name, "user@");
		} else if (text_ends_with(*name, ".slice")) {
			found.slice = *name;
		} else {
			found.unit = *name;
			break;
		}
	}
	return found;
}

/* Runs a program of systemd's on the caller's manager: the user's own, or for root the system's. */
static int run_client(const char *name, const char *const *arguments, struct program_result *result,
		      struct error *err)
{
	/* Not the caller's: cron has no such variable, and a nested session names another bus. */
	const char *runtime = pool_format("XDG_RUNTIME_DIR=/run/user/%u", caller()->id.uid);
	strings words =
		CONCAT(ARGUMENTS(name, caller()->is_root ? "--system" : "--user"), arguments);

	return program_run(
		(struct program){ .arguments = words.items,
				  .environment = ARGUMENTS(runtime),
				  .search_path = "/usr/bin:/bin:/run/current-system/sw/bin",
				  .time_limit = SYSTEMD_WAIT },
		result, err);
}

bool systemd_has_delegated(const char *folder)
{
	const char *unit = systemd_placement(folder, caller()->is_root).unit;
	struct program_result answer;

	/* Outside a user's own manager, that user can write only to what has been delegated. */
	if (!unit)
		return !caller()->is_root;
	/* What is delegated to a user's manager is that manager's to divide. */
	return !text_after(unit, "user@") &&
	       run_client("systemctl", ARGUMENTS("show", "--property=Delegate", "--", unit),
			  &answer, IGNORED) == 0 &&
	       text_equal(answer.output, "Delegate=yes\n");
}

static int ask_systemd(const char *const *request, struct error *err)
{
	strings words =
		CONCAT(ARGUMENTS("call", "org.freedesktop.systemd1", "/org/freedesktop/systemd1",
				 "org.freedesktop.systemd1.Manager"),
		       request);

	return run_client("busctl", words.items, NULL, err);
}

int scope_enter(const char *scope, const char *folder, pid_t init, struct error *err)
{
	const char *pid = pool_format("%d", init);

	/* Out of a login's scope, only systemd itself may move a process. */
	if (write_setting(path_join(folder, "cgroup.procs"), pid) < 0)
		TRY(ask_systemd(ARGUMENTS("AttachProcessesToUnit", "ssau", path_name(scope),
					  path_join("/", path_name(folder)), "1", pid),
				err));

	const char *reached = cgroup_of(init, NULL);

	if (!reached || !text_equal(reached, folder))
		return fail(err, "systemd did not move the task to %s", folder);
	return 0;
}

/* It waits for the end of a channel whose other side the supervisor never closes. */
static int start_holder(struct task *task, const char *unit, struct process_id *holder,
			struct error *err)
{
	autoclose int far_end = -1;
	int near_end;
	pid_t pid = channel_open(&near_end, &far_end) < 0 ? -1 : fork();

	if (pid < 0)
		return fail_errno(err, "cannot start a process to keep the task's scope");
	if (pid == 0)
		_exit(process_detach(&far_end, 1) < 0 || read(far_end, &(char){ 0 }, 1) < 0);
	TRY(process_identify(pid, holder, err));
	return task_note(task, NOTE(.scope = unit, .scope_holder = *holder), err);
}

static int request_scope(const char *unit, pid_t holder, const char *slice, struct error *err)
{
	strings request =
		CONCAT(ARGUMENTS("StartTransientUnit", "ssa(sv)a(sa(sv))", unit, "fail",
				 slice ? "5" : "4", "PIDs", "au", "1", pool_format("%d", holder),
				 "Delegate", "b", "true", "CollectMode", "s", "inactive-or-failed",
				 "TasksMax", "t", pool_format("%llu", ULLONG_MAX)),
		       slice ? ARGUMENTS("Slice", "s", slice) : NULL, ARGUMENTS("0"));

	if (ask_systemd(request.items, err) == 0)
		return 0;
	error_prefix(err, "systemd gave no scope");
	return fail_advising(err, "%s, or start cordon in a unit with Delegate=yes",
			     caller()->is_root ? "install dbus"
					       : "install dbus-user-session and log in (or run "
						 "'loginctl enable-linger')");
}

/* The call only queues a job. */
static int await_scope(const char *unit, pid_t holder, const char **scope, struct error *err)
{
	int64_t deadline = clock_now() + SYSTEMD_WAIT;
	const char *memberships = pool_format("/proc/%d/cgroup", holder);

	while (!strstr(read_setting(memberships), unit) && cgroup_pause(deadline))
		;
	*scope = cgroup_of(holder, NULL);
	if (!*scope || !text_equal(path_name(*scope), unit))
		return fail(err, "systemd did not start %s; see 'journalctl%s -u %s'", unit,
			    caller()->is_root ? "" : " --user", unit);
	return 0;
}

/* A copy of a budget would not be the same: each task would get the whole of it once more. */
static int check_budgets(const char *left, struct error *err)
{
	for (size_t i = 0; i < COUNT(budgets); i++) {
		const char *value = cgroup_read(left, budgets[i].file);

		if (value[0] && !(budgets[i].none && text_after(value, budgets[i].none)))
			return fail(err,
				    "the task would have to leave %s, and so escape its %s; start "
				    "cordon in a unit that has both that limit and Delegate=yes",
				    path_name(left), budgets[i].file);
	}
	return 0;
}

/* systemd caps the processes of every unit unasked, so that cap is taken along and not refused. */
static int keep_callers_limits(const char *own, const char *scope, struct error *err)
{
	int64_t least = INT64_MAX;

	for (const char *left = own; !path_within(scope, left); left = path_parent(left)) {
		int64_t processes = cgroup_count(left, "pids.max", "");

		TRY(check_budgets(left, err));
		if (processes >= 0 && processes < least)
			least = processes;
	}
	if (least == INT64_MAX)
		return 0;
	return ask_systemd(ARGUMENTS("SetUnitProperties", "sba(sv)", path_name(scope), "true", "1",
				     "TasksMax", "t", pool_format("%lld", (long long)least)),
			   err);
}

int scope_start(struct task *task, const char *own, const char **scope, struct error *err)
{
	const char *unit = pool_format(CGROUP_PREFIX "%s.scope", task->record.run_id);
	struct process_id id;

	TRY(start_holder(task, unit, &id, err));
	TRY(request_scope(unit, id.pid, systemd_placement(own, caller()->is_root).slice, err));
	TRY(await_scope(unit, id.pid, scope, err));
	return keep_callers_limits(own, *scope, err);
}

int scope_release(const struct task *task, struct error *err)
{
	struct process_id holder = task->record.scope_holder;
	const char *scope = task->record.divided_cgroup;
	int64_t deadline = clock_now() + REMOVAL_WAIT;

	if (!holder.pid || !text_same(task->record.realm, process_realm()))
		return 0;
	TRY(process_kill(holder, err));
	/* So that whoever looks once cordon has returned finds nothing. */
	while (scope && access(scope, F_OK) == 0 && cgroup_pause(deadline))
		;
	return 0;
}
