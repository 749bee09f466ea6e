#include "task/stopping.h"

#include <poll.h>
#include <signal.h>
#include <sys/param.h>

#define GRACE SECONDS(10)

enum { LOOK_PAUSE = 50 };

static struct stop_order earlier_order(const struct task *task)
{
	return task->record.stop.deadline == task->record.deadline ? task->record.stop
								   : (struct stop_order){ 0 };
}

enum task_verdict stopping_recall(const struct task *task, enum task_verdict otherwise)
{
	enum task_cause cause = earlier_order(task).cause;

	return cause == CAUSE_PAST_DEADLINE ? TASK_OVERDUE
	       : cause == CAUSE_IDLE	    ? TASK_IDLE
					    : otherwise;
}

struct stopping stopping_begin(struct task *task, enum task_verdict verdict, process_list all)
{
	const struct stop_order earlier = earlier_order(task);
	struct stopping stop = { .name = task->name,
				 .verdict = verdict,
				 .supervisor = task->record.supervisor,
				 .init = task->record.init,
				 .deadline = task->record.deadline,
				 .grace_end = clock_now() + GRACE };
	process_list family = process_list_family(all, stop.init);

	if (earlier.cause) {
		stop.grace_end = MIN(earlier.grace_end, stop.grace_end);
		return stop;
	}
	/* First, for a supervisor that wakes. Without the lock, as a line is one write. */
	task_note(task,
		  NOTE(.stop = { .cause = task_verdicts[verdict].cause,
				 .deadline = stop.deadline,
				 .grace_end = stop.grace_end }),
		  IGNORED);
	/* init has no handler for it, and so is not affected. */
	FOR_EACH (process, family) {
		process_signal(process->id, SIGTERM, IGNORED);
		/* One that is stopped could not act on it. */
		process_signal(process->id, SIGCONT, IGNORED);
	}
	return stop;
}

/* init ends with the command, and the rest of the task with init. */
static bool is_in_grace(const struct stopping *stop)
{
	return clock_now() < stop->grace_end && process_state(stop->init);
}

void stopping_wait(stopping_list all)
{
	FOR_EACH (stop, all)
		while (is_in_grace(stop))
			poll(NULL, 0, LOOK_PAUSE);
}

int stopping_finish(const struct state *state, const struct stopping *stop, struct error *err)
{
	autoclosetask struct task task = TASK_CLOSED;

	if (task_open(state, stop->name, &task, err) < 0)
		return err->code == ENOENT ? 0 : -1;
	if (task.record.deadline != stop->deadline)
		return 0;
	TRY(process_kill(stop->supervisor, err));
	/* init is the last process of a task to go, so once it is gone, all are. */
	return process_kill(stop->init, err);
}
