#include "task/limits/limits.h"

#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "task/limits/scope.h"
#include "task/limits/version1.h"
#include "task/limits/version2.h"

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
	*limits = (struct limits){ .asked = *asked };
	/* That takes no cgroup: see disk.h. */
	limits->asked.disk = 0;

	strings lines = limit_policy_describe(&limits->asked);

	if (lines.count && make_cgroups(limits, task, err) < 0)
		return fail_within(err, "cannot enforce %s", text_join(lines, ", "));
	return 0;
}

void limits_add_to_plan(const struct limits *limits, struct limits_plan *plan)
{
	/* init has one thread, and moving only that spares the kernel a slow, global lock. */
	const char *file = limits->version == 1 ? "tasks" : "cgroup.procs";

	plan->awaits_scope = limits->scope != NULL;
	if (!limits->scope)
		FOR_EACH (folder, limits->joined)
			APPEND(plan->cgroups, path_join(*folder, file));
}

int limits_move_in(const struct limits *limits, pid_t pid, struct error *err)
{
	FOR_EACH (folder, limits->joined)
		TRY(limits->scope ? scope_enter(limits->scope, *folder, pid, err)
				  : cgroup_write_number(*folder, "cgroup.procs", pid, err));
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
