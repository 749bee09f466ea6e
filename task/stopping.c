#include "task/stopping.h"

#include "base/clock.h"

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

struct sentence stopping_begin(struct task *task, enum task_verdict verdict, process_list all)
{
	const struct stop_order earlier = earlier_order(task);
	struct sentence sentence = { .name = task->name,
				     .verdict = verdict,
				     .supervisor = task->record.supervisor,
				     .init = task->record.init,
				     .deadline = task->record.deadline,
				     .grace_end = clock_now() + GRACE };
	process_list family = process_list_family(all, sentence.init);
	struct error ignored;

	if (earlier.cause) {
		sentence.grace_end = MIN(earlier.grace_end, sentence.grace_end);
		return sentence;
	}
	/* First, for a supervisor that wakes. Without the lock, as a line is one write. */
	task_note(task,
		  NOTE(.stop = { .cause = task_verdicts[verdict].cause,
				 .deadline = sentence.deadline,
				 .grace_end = sentence.grace_end }),
		  &ignored);
	/* init has no handler for it, and so is not affected. */
	FOR_EACH (process, family) {
		process_signal(process->id, SIGTERM, &ignored);
		/* One that is stopped could not act on it. */
		process_signal(process->id, SIGCONT, &ignored);
	}
	return sentence;
}

/* init ends with the command, and the rest of the task with init. */
static bool is_in_grace(const struct sentence *sentence)
{
	return clock_now() < sentence->grace_end && process_state(sentence->init);
}

void stopping_wait(sentences all)
{
	FOR_EACH (sentence, all)
		while (is_in_grace(sentence))
			poll(NULL, 0, LOOK_PAUSE);
}

int stopping_finish(const struct state *state, const struct sentence *sentence, struct error *err)
{
	autoclosetask struct task task = TASK_CLOSED;

	if (task_open(state, sentence->name, &task, err) < 0)
		return err->code == ENOENT ? 0 : -1;
	if (task.record.deadline != sentence->deadline)
		return 0;
	TRY(process_kill(sentence->supervisor, err));
	/* init is the last process of a task to go, so once it is gone, all are. */
	return process_kill(sentence->init, err);
}
