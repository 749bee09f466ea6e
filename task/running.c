#include "task/running.h"

#include "base/signals.h"
#include "common/progress.h"
#include "task/staleness.h"

#define TASK_WAIT MINUTES(30)

enum { LOOK_EVERY = 20 };

bool task_still_runs(const struct task *task)
{
	return process_state(task->record.init) != 0;
}

int task_await_running(struct task *task, struct error *err)
{
	SHOW_PROGRESS("waiting for the task to start, or to be saved");

	for (int64_t deadline = clock_now() + TASK_WAIT; clock_now() < deadline;) {
		bool is_locked = task_is_locked(task);

		TRY(task_refresh(task, err));
		/* Whoever holds a finished task, as the reaper does, leaves its work as it is. */
		if (!is_locked || task_is_finished(task))
			return 0;
		if ((task->record.has & HAS_START) && !task_is_of_this_realm(task))
			return fail(err,
				    "%s runs on another machine or in another container; go there",
				    task->name);
		if ((task->record.has & HAS_START) && task_still_runs(task))
			return 1;
		progress_wait(-1, clock_now() + LOOK_EVERY);
		TRY(signals_check(err));
	}
	return fail(err, "%s neither runs nor ends; see 'cordon ps'", task->name);
}
