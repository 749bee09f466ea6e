#include "task/limits/limits.h"

#include "base/say.h"
#include "base/text.h"
#include "task/limits/scope.h"
#include "task/limits/version1.h"
#include "task/limits/version2.h"

/* Threads count too. */
enum { PROCESSES_BY_DEFAULT = 16384 };

void limits_describe(const struct limit_policy *asked, json_t *fields)
{
	if (asked->memory)
		json_object_set_new(fields, "memory_bytes", json_integer(asked->memory));
	if (asked->cpu_thousandths)
		json_object_set_new(fields, "millicpus", json_integer(asked->cpu_thousandths));
	if (asked->processes)
		json_object_set_new(fields, "pids", json_integer(asked->processes));
	if (asked->disk)
		json_object_set_new(fields, "disk_bytes", json_integer(asked->disk));
}

static int make_cgroups(struct limits *limits, struct task *task, struct error *err)
{
	limits->version = cgroup_version();
	if (!limits->version)
		return fail(err,
			    "no cgroups are mounted; run 'sudo mount -t cgroup2 none " CGROUP_MOUNT
			    "'; " CONTAINER_ADVICE);
	TRY((limits->version == 1 ? version1_prepare : version2_prepare)(limits, task, err));
	limits->joined = task->record.cgroups;
	return 0;
}

int limits_prepare(struct limits *limits, const struct limit_policy *asked, struct task *task,
		   struct error *err)
{
	*limits = (struct limits){ *asked, .holder = -1 };
	/* That takes no cgroup: see disk.h. */
	limits->asked.disk = 0;

	strings lines = limit_policy_describe(&limits->asked);

	if (lines.count && make_cgroups(limits, task, err) < 0)
		return fail_within(err, "cannot enforce %s", text_join(lines, ", "));
	return 0;
}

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

int limits_enter(const struct limits *limits, struct error *err)
{
	if (!limits || !(limits->asked.processes || limits->has_own_cap))
		TRY(cap_processes(err));
	if (!limits)
		return 0;
	/* init has one thread, and moving only that spares the kernel a slow, global lock. */
	const char *file = limits->version == 1 ? "tasks" : "cgroup.procs";

	FOR_EACH (folder, limits->joined)
		TRY(limits->holder >= 0 ? scope_enter(limits->holder, *folder, err)
					: cgroup_write(*folder, file, "0", err));
	return 0;
}

void limits_release(const struct task *task)
{
	struct error err;

	FOR_EACH (folder, task->record.cgroups)
		if (cgroup_remove(*folder, &err) < 0)
			complain_of(&err);
	/* A scope goes whole, so there is nothing to put back in it. */
	if ((task->record.scope ? scope_release : version2_release)(task, &err) < 0)
		complain_of(&err);
}
