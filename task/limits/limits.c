#include "task/limits/limits.h"

#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "common/caller.h"
#include "task/limits/scope.h"

#include <signal.h>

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

int ulimits_make_room(const struct process_policy *asked, struct error *err)
{
	for (unsigned i = 0; i < RLIM_NLIMITS; i++) {
		struct rlimit wanted = asked->ulimits[i].values;
		struct rlimit own = { 0 };

		if (!asked->ulimits[i].given)
			continue;
		getrlimit(i, &own);
		if (wanted.rlim_max > own.rlim_max &&
		    setrlimit(i, &(struct rlimit){ own.rlim_cur, wanted.rlim_max }) < 0)
			return fail(err, "--ulimit %s is above your own hard limit, %llu, which %s",
				    ulimit_text((int)i, wanted), (unsigned long long)own.rlim_max,
				    caller()->is_root ? "cannot be raised that far; ask for less"
						      : "only root can raise; ask for less");
	}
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

enum figure { CPU_MS, PEAK_MEMORY, MEMORY_KILLS, REFUSED_FORKS, FIGURE_COUNT };

struct source {
	const char *file;
	const char *key;
	int64_t divisor;
};

/* clang-format off */
static const struct {
	const char *field;
	enum controller controller;
	struct source by_version[2];
} figures[FIGURE_COUNT] = {
	[CPU_MS] = { "cpu_ms", CONTROLLER_CPU,
		{ { "cpuacct.usage", "", 1000000 },        { "cpu.stat", "usage_usec", 1000 } } },
	[PEAK_MEMORY] = { "peak_memory_bytes", CONTROLLER_MEMORY,
		{ { "memory.max_usage_in_bytes", "", 1 },  { "memory.peak", "", 1 } } },
	[MEMORY_KILLS] = { "oom_kills", CONTROLLER_MEMORY,
		{ { "memory.oom_control", "oom_kill", 1 }, { "memory.events", "oom_kill", 1 } } },
	[REFUSED_FORKS] = { "refused_forks", CONTROLLER_PIDS,
		{ { "pids.events", "max", 1 },             { "pids.events", "max", 1 } } },
};
/* clang-format on */

/* -1 if no cgroup knows it. */
static int64_t read_figure(const struct limits *limits, enum figure figure)
{
	const char *folder = limits->folders[figures[figure].controller];

	if (!folder)
		return -1;

	const struct source *source = &figures[figure].by_version[limits->version - 1];
	int64_t count = cgroup_count(folder, source->file, source->key);

	return count < 0 ? -1 : count / source->divisor;
}

static int64_t milliseconds(struct timeval time)
{
	return time.tv_sec * 1000 + time.tv_usec / 1000;
}

static const char *count_processes(int64_t count)
{
	return pool_format("%lld process%s", (long long)count, count == 1 ? "" : "es");
}

/* A kill is counted whichever limit led to it, and one that was far off is not to blame. */
static const char *memory_advice(int64_t limit, int64_t peak)
{
	if (!limit || (peak >= 0 && peak < limit - limit / 8))
		return "the machine, or a limit around cordon, had no more";
	return pool_format("its limit is %s, which --memory raises", limit_memory_text(limit));
}

bool limits_account(const struct limits *limits, const struct rusage *usage, int status,
		    json_t *fields)
{
	int64_t found[FIGURE_COUNT];

	json_object_set_new(
		fields, figures[CPU_MS].field,
		json_integer(milliseconds(usage->ru_utime) + milliseconds(usage->ru_stime)));
	json_object_set_new(fields, figures[PEAK_MEMORY].field,
			    json_integer((json_int_t)usage->ru_maxrss * 1024));
	for (enum figure i = 0; i < FIGURE_COUNT; i++)
		if ((found[i] = read_figure(limits, i)) >= 0)
			json_object_set_new(fields, figures[i].field, json_integer(found[i]));

	bool is_fatal = found[MEMORY_KILLS] > 0 && status == STATUS_SIGNAL_BASE + SIGKILL;

	if (found[MEMORY_KILLS] > 0)
		(is_fatal ? complain
			  : say)("the task ran out of memory, and the kernel killed %s; %s",
				 is_fatal ? "it" : count_processes(found[MEMORY_KILLS]),
				 memory_advice(limits->asked.memory, found[PEAK_MEMORY]));
	if (found[REFUSED_FORKS] > 0 && limits->asked.processes)
		say("the task was refused a new process or thread %s; its limit is %lld, which "
		    "--pids-limit raises",
		    text_counted(found[REFUSED_FORKS], "time"), (long long)limits->asked.processes);
	return is_fatal;
}
