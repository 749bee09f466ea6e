/* Version 1: a hierarchy for each controller, and in each a cgroup beneath the caller's. */
#include "task/limits/limits.h"

#include "common/caller.h"

#include <unistd.h>

static int limit_memory(const char *folder, int64_t bytes, struct error *err)
{
	TRY(cgroup_write_number(folder, "memory.limit_in_bytes", bytes, err));
	/* This is inherited, and would leave a task that is out of memory frozen. */
	if (cgroup_count(folder, "memory.oom_control", "oom_kill_disable") > 0)
		TRY(cgroup_write(folder, "memory.oom_control", "0", err));
	return cgroup_limit_swap(folder, "memory.memsw.limit_in_bytes", bytes, err);
}

static int limit_cpu(const char *folder, int64_t quota, struct error *err)
{
	TRY(cgroup_write_number(folder, "cpu.cfs_period_us", CPU_PERIOD, err));
	/* A quota in range is invalid only if one above it is smaller, and then that one binds. */
	if (cgroup_write_number(folder, "cpu.cfs_quota_us", quota, err) < 0 && err->code != EINVAL)
		return -1;
	*err = (struct error){ 0 };
	return 0;
}

static int make(struct task *task, const char *controller, const char **folder, struct error *err)
{
	const char *own = cgroup_of(getpid(), controller);

	if (!own)
		return fail(err, "the %s controller is not mounted; mount it under " CGROUP_MOUNT,
			    controller);
	if (cgroup_make(task, own, folder, err) == 0)
		return 0;
	if (err->code == EROFS)
		return fail_advising(err, CONTAINER_ADVICE);
	if (err->code == EACCES && !caller()->is_root)
		return fail_advising(err,
				     "version 1 of cgroups is for root: run cordon as root, or "
				     "boot with systemd.unified_cgroup_hierarchy=1");
	return -1;
}

/* Only for its count, so the task can do without. */
static int make_if_possible(struct task *task, const char *controller, const char **folder,
			    struct error *err)
{
	const char *own = cgroup_of(getpid(), controller);

	return own && access(own, W_OK) == 0 ? cgroup_make(task, own, folder, err) : 0;
}

int version1_prepare(struct limits *limits, struct task *task, struct error *err)
{
	for (enum controller i = 0; i < CONTROLLER_COUNT; i++) {
		int64_t amount = cgroup_amount(&limits->asked, i);

		if (!amount)
			continue;
		TRY(make(task, controller_names[i], &limits->folders[i], err));
		if (i == CONTROLLER_MEMORY)
			TRY(limit_memory(limits->folders[i], amount, err));
		else if (i == CONTROLLER_CPU)
			TRY(limit_cpu(limits->folders[i], amount, err));
		else
			TRY(cgroup_write_number(limits->folders[i], "pids.max", amount, err));
	}
	if (!limits->asked.memory)
		TRY(make_if_possible(task, "memory", &limits->folders[CONTROLLER_MEMORY], err));
	/* The time is counted by a controller of its own. */
	return make_if_possible(task, "cpuacct", &limits->folders[CONTROLLER_CPU], err);
}
