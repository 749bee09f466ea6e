#include "task/stopping.h"

#include "base/clock.h"
#include "base/text.h"

#include <poll.h>
#include <signal.h>

#define GRACE SECONDS(10)

enum { LOOK_PAUSE = 50 };

enum task_verdict stopping_recall(const struct task *task, enum task_verdict otherwise)
{
	const char *reason = json_peek_text(task_fact_of_this_stage(task, "sentence"), "reason");

	if (text_equal(reason, verdict_reason(TASK_OVERDUE)))
		return TASK_OVERDUE;
	return text_equal(reason, verdict_reason(TASK_IDLE)) ? TASK_IDLE : otherwise;
}

/* init has no handler for it, and so is not affected. */
static void ask_to_end(const struct process_facts *process, void *context)
{
	struct error ignored;

	(void)context;
	process_signal(process->id, SIGTERM, &ignored);
	/* One that is stopped could not act on it. */
	process_signal(process->id, SIGCONT, &ignored);
}

struct sentence stopping_begin(struct task *task, enum task_verdict verdict,
			       const struct census *census)
{
	const json_t *earlier = task_fact_of_this_stage(task, "sentence");
	struct sentence sentence = { task->name,
				     verdict,
				     task_process(task, "supervisor"),
				     task_process(task, "init"),
				     json_get_number(task->facts, "deadline", 0),
				     clock_now() + GRACE };
	struct error ignored;

	if (earlier) {
		int64_t grace_end = json_get_number(earlier, "grace_end", 0);

		sentence.grace_end =
			grace_end < sentence.grace_end ? grace_end : sentence.grace_end;
		return sentence;
	}
	/* First, for a supervisor that wakes. Without the lock, as a line is one write. */
	task_note(task,
		  json_pack("{s{ss sI sI}}", "sentence", "reason", verdict_reason(verdict),
			    "deadline", (json_int_t)sentence.deadline, "grace_end",
			    (json_int_t)sentence.grace_end),
		  &ignored);
	census_visit(census, sentence.init, ask_to_end, NULL);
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
	if (json_get_number(task.facts, "deadline", 0) != sentence->deadline)
		return 0;
	TRY(process_kill(sentence->supervisor, err));
	/* init is the last process of a task to go, so once it is gone, all are. */
	return process_kill(sentence->init, err);
}
