/*
 * The process that sees one task of a batch through: it starts it detached, or finds it started by
 * an earlier run of the file, waits for it, and notes its result. It outlives a batch that is
 * killed.
 */
#include "base/say.h"
#include "base/signals.h"
#include "base/text.h"
#include "cli/batch/batch.h"
#include "cli/outcome.h"
#include "reaper/reaper.h"
#include "reaper/retention.h"
#include "task/run.h"
#include "task/work/work.h"

#include <sys/mman.h>
#include <unistd.h>

enum { SAID_MOST = 64 << 10 };

static int note_result(const struct batch_job *job, const struct task_outcome *result)
{
	return batch_ledger_note(job->ledger, job->line->key,
				 json_pack("{so}", "result", outcome_json(result)), IGNORED);
}

/* NULL if there is no such task, or its command never started. */
static struct task_outcome *see_through(const struct batch_job *job, const struct state *state,
					bool remove)
{
	autoclosetask struct task task = TASK_CLOSED;
	struct error err;

	if (task_open(state, job->name, &task, &err) < 0)
		return NULL;
	if (task.record.started)
		batch_ledger_note(job->ledger, job->line->key, json_pack("{sb}", "launched", true),
				  &err);

	int status = outcome_await(&task, &err);

	if (!task.record.started)
		return NULL;
	/* Slurm ends a job by signalling all its processes, even a git that is saving the work. */
	if (task_awaits_saving(&task) && reaper_tend(state, job->name, IGNORED) == 0)
		status = outcome_await(&task, &err);

	struct task_outcome *result = outcome_of(&task, status < 0 ? STATUS_FAILED : status,
						 status < 0 ? err.text : NULL);

	/* Only now, so that a task which is gone is one whose result is known. */
	if (note_result(job, result) == 0 && remove && task_work(&task) == WORK_SAVED &&
	    work_claim(&task, &err) == 0)
		retention_remove(&task, false, &(bool){ false }, &err);
	return result;
}

/* Its folder is gone. An earlier run's worker may have seen to that just now. */
static struct task_outcome *recall(const struct batch_job *job)
{
	json_t *known = batch_ledger_look_up(job->ledger, job->line->key);
	struct task_outcome *result = outcome_from_json(json_object_get(known, "result"));

	if (result || !json_get_flag(known, "launched"))
		return result;
	result = outcome_unstarted(
		job->name, STATUS_FAILED,
		"it ran, but its folder was removed before its result was noted; see "
		"'cordon audit'");
	result->started = true;
	note_result(job, result);
	return result;
}

struct task_outcome *batch_recover(const struct batch_job *job, const struct state *state,
				   bool remove)
{
	return see_through(job, state, remove) ?: recall(job);
}

/* Returns the status of `cordon run -d`. The supervisor is forked in here too, and ends here. */
static int start(const struct batch_job *job, struct policy_parser *parser)
{
	pid_t worker = getpid();
	struct error err = { 0 };

	parser->invocation.name = job->name;
	parser->invocation.detach = true;
	parser->invocation.remove = parser->policy.in_place = false;

	int status = run_task(&parser->policy, &parser->policy, &parser->invocation,
			      job->line->command.items, &err);

	if (status < 0)
		complain_of(&err);
	status = status >= 0 ? status : err.status ? err.status : STATUS_FAILED;
	if (getpid() != worker)
		_exit(status);
	return status;
}

static struct task_outcome *work(const struct batch_job *job, const char *said)
{
	struct policy_parser parser = parser_copy(job->parser);
	struct state state;
	struct error err;

	if (signals_watch(&err) < 0 || batch_line_apply(job->file, job->line, &parser, &err) < 0 ||
	    state_open(&state, &err) < 0)
		return outcome_unstarted(job->name, STATUS_FAILED, err.text);

	bool remove = parser.invocation.remove;
	struct task_outcome *result = job->may_exist ? batch_recover(job, &state, remove) : NULL;
	int status = result ? 0 : start(job, &parser);

	if (!result && status == 0)
		result = see_through(job, &state, remove);
	return result ? result
		      : outcome_unstarted(job->name, status ? status : STATUS_FAILED,
					  said[0] ? pool_slice(said, strnlen(said, SAID_MOST))
						  : "its supervisor was killed");
}

void batch_work(const struct batch_job *job, int report)
{
	const int kept[] = { job->ledger->fd, report };
	/* Shared with the supervisor, whose messages are the error if the command never starts. */
	char *said =
		mmap(NULL, SAID_MOST, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (said == MAP_FAILED || process_detach(kept, COUNT(kept)) < 0)
		_exit(STATUS_FAILED);
	say_gather(said, SAID_MOST);
	_exit(json_dumpfd(outcome_json(work(job, said)), report, JSON_COMPACT) < 0);
}
