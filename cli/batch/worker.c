#include "cli/batch/worker.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/say.h"
#include "base/signals.h"
#include "base/text.h"
#include "cli/outcome.h"
#include "reaper/reaper.h"
#include "reaper/retention.h"
#include "task/result.h"
#include "task/work/work.h"

#include <stdio.h>

/* NULL if there is no such task, or its command never started. */
static json_t *see_through(const struct batch_job *job, const struct state *state, bool remove)
{
	autoclosetask struct task task = TASK_CLOSED;
	struct error err;

	if (task_open(state, job->name, &task, &err) < 0)
		return NULL;
	if (json_object_get(task.facts, "started"))
		batch_ledger_note(job->ledger, job->line->key, json_pack("{sb}", "launched", true),
				  &err);

	int status = outcome_await(&task, &err);

	if (!json_object_get(task.facts, "started"))
		return NULL;
	/* Slurm ends a job by signalling all its processes, even a git that is saving the work. */
	if (task_awaits_saving(&task) && reaper_tend(state, job->name, &(struct error){ 0 }) == 0)
		status = outcome_await(&task, &err);

	json_t *result = result_describe(job->name, &task, status < 0 ? STATUS_FAILED : status,
					 status < 0 ? err.text : NULL);

	/* Only now, so that a task which is gone is one whose result is known. */
	if (batch_ledger_note(job->ledger, job->line->key, json_pack("{sO}", "result", result),
			      &err) == 0 &&
	    remove && task_work(&task) == WORK_SAVED && work_claim(&task, &err) == 0)
		retention_remove(&task, false, &(bool){ false }, &err);
	return result;
}

/* Its folder is gone. An earlier run's worker may have seen to that just now. */
static json_t *recall(const struct batch_job *job)
{
	json_t *known = batch_ledger_look_up(job->ledger, job->line->key);
	json_t *result = json_object_get(known, "result");
	struct error ignored;

	if (result || !json_get_flag(known, "launched"))
		return result;
	result = result_describe(
		job->name, NULL, STATUS_FAILED,
		"it ran, but its folder was removed before its result was noted; see "
		"'cordon audit'");
	json_object_set_new(result, "started", json_true());
	batch_ledger_note(job->ledger, job->line->key, json_pack("{sO}", "result", result),
			  &ignored);
	return result;
}

json_t *batch_recover(const struct batch_job *job, const struct state *state, bool remove)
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

static int withdraw(const struct batch_job *job, int report)
{
	autoclose int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	autoclose int said = open_memory_file("", 0);
	const int kept[] = { job->ledger->fd, report, null, said };

	if (setsid() < 0 || dup2(null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0 ||
	    dup2(said, STDERR_FILENO) < 0)
		return -1;
	return process_close_others(kept, COUNT(kept));
}

/* Without the "cordon: " of each line. */
static const char *what_was_said(void)
{
	const char *text = lseek(STDERR_FILENO, 0, SEEK_SET) < 0
				   ? NULL
				   : read_rest(STDERR_FILENO, MIB(1), NULL);
	strings lines = text ? text_split(text, strlen(text), '\n') : (strings){ 0 };

	FOR_EACH (line, lines)
		*line = text_after(*line, "cordon: ") ? text_after(*line, "cordon: ") : *line;
	return lines.count ? text_join(lines, "; ") : "its supervisor was killed";
}

static json_t *work(const struct batch_job *job)
{
	struct policy_parser parser = parser_copy(job->parser);
	struct state state;
	struct error err;

	if (signals_watch(&err) < 0 || batch_line_apply(job->file, job->line, &parser, &err) < 0 ||
	    state_open(&state, &err) < 0)
		return result_describe(job->name, NULL, STATUS_FAILED, err.text);

	bool remove = parser.invocation.remove;
	json_t *result = job->may_exist ? batch_recover(job, &state, remove) : NULL;
	int status = result ? 0 : start(job, &parser);

	if (!result && status == 0)
		result = see_through(job, &state, remove);
	return result ? result
		      : result_describe(job->name, NULL, status ? status : STATUS_FAILED,
					what_was_said());
}

void batch_work(const struct batch_job *job, int report)
{
	_exit(withdraw(job, report) < 0 || json_dumpfd(work(job), report, JSON_COMPACT) < 0);
}
