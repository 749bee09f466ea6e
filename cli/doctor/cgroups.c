/* Which limits a launch could enforce here, found by setting each and taking it away again. */
#include "cli/doctor/doctor.h"

#include "base/files.h"
#include "base/process.h"
#include "base/text.h"
#include "common/process_id.h"
#include "task/limits/limits.h"

#include <signal.h>

static const struct {
	const char *option;
	struct limit_policy asked;
} trials[] = {
	{ "--memory", { .memory = INT64_C(1) << 30 } },
	{ "--cpus", { .cpu_thousandths = 1000 } },
	{ "--pids-limit", { .processes = 100 } },
};

static int enter_in_a_child(const struct limits *limits, struct error *err)
{
	pid_t parent = getpid();
	__attribute__((cleanup(process_end))) pid_t child = fork();

	if (child == 0)
		_exit(process_die_with(parent, SIGKILL) < 0 || pause());
	return child < 0 ? fail_errno(err, "cannot start a process")
			 : limits_move_in(limits, child, err);
}

static int try_limit(const struct limit_policy *asked, struct error *err)
{
	autoclosetask struct task task = {
		.path = "memory",
		.folder = -1,
		.journal = open_memory_file("", 0),
	};
	struct limits limits;
	sigset_t all;
	sigset_t before;

	TRY(task_note(
		&task,
		NOTE(.run_id = pool_format("doctor-%s", random_hex(12)), .realm = process_realm()),
		err));
	/* No reaper reads this journal, so Ctrl-C has to wait. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);

	int result = limits_prepare(&limits, asked, &task, err) < 0
			     ? -1
			     : enter_in_a_child(&limits, err);

	limits_release(&task);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return result;
}

struct diagnosis check_cgroups(void)
{
	int version = cgroup_version();
	const char *kind = version ? pool_format("version %d; ", version) : "";
	struct diagnosis first = { 0 };
	strings lacking = { 0 };
	struct error err;

	for (size_t i = 0; i < COUNT(trials); i++) {
		if (try_limit(&trials[i].asked, &err) == 0)
			continue;
		if (!lacking.count)
			first = failure_from(&err, "run tasks without these options");
		APPEND(lacking, trials[i].option);
	}
	if (!lacking.count)
		return healthy(pool_format("%s--memory, --cpus and --pids-limit work", kind));

	/* Without the trial's own value, which would mean nothing to the reader. */
	const char *cause = strstr(first.detail, ": ");

	return warning(pool_format("%s%s would be refused: %s", kind, text_join(lacking, ", "),
				   cause && text_after(first.detail, "cannot enforce")
					   ? cause + 2
					   : first.detail),
		       first.fix);
}
