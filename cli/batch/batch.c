/* cordon batch: runs a file of tasks, some at a time, and goes on where it stopped. */
#include "cli/batch/batch.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/say.h"
#include "base/signals.h"
#include "base/text.h"
#include "cli/commands.h"
#include "common/caller.h"
#include "common/process_id.h"
#include "task/probing/drain.h"
#include "task/record.h"
#include "worktree/host/repository.h"

#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

enum { STATUS_SOME_FAILED = 1, LOOK_INTERVAL = 200 };

static int take_jobs(struct option_target to, const char *value, struct error *err)
{
	uint64_t jobs;

	if (!text_to_number(value, JOBS_MOST, &jobs) || !jobs)
		return fail(err, "write a number from 1 to %d", JOBS_MOST);
	*(size_t *)to.field = jobs;
	return 0;
}

/* Anything else would be taken for the job's script. */
static int take_sbatch(struct option_target to, const char *value, struct error *err)
{
	if (!text_after(value, "--") || !value[2])
		return fail(err,
			    "write one long option with its value, such as --sbatch=--time=30");
	APPEND(*(strings *)to.field, value);
	return 0;
}

static const struct option options[] = {
	{ "jobs", "N", "how many tasks run at once (default: 1; with --slurm, all)", take_jobs,
	  offsetof(struct batch, jobs), .letter = 'j' },
	{ "again", NULL, "forget how far this file had got, and run all of it", option_set_switch,
	  offsetof(struct batch, again) },
	{ "slurm", NULL, "run the tasks on a cluster, as a Slurm job array", option_set_switch,
	  offsetof(struct batch, slurm) },
	{ "sbatch", "OPTION", "with --slurm, an option for sbatch, such as --partition=NAME",
	  take_sbatch, offsetof(struct batch, sbatch), .repeats = true },
	{ 0 },
};

void batch_show_progress(const struct batch *batch, bool is_news)
{
	char line[64] = "";

	text_append(line, sizeof line, "%zu of %zu done, %zu failed, %zu %s", batch->done,
		    batch->file.lines.count, batch->failed, batch->running,
		    batch->slurm ? "with Slurm" : "running");
	if (isatty(STDERR_FILENO))
		say_in_passing(line);
	else if (is_news)
		say("%s", line);
}

void batch_halt(struct batch *batch, int status, const char *reason)
{
	if (batch->halt)
		return;
	batch->halt = status;
	complain("%s; no further task is started%s", reason,
		 batch->running && !batch->slurm ? ", and those that are running go on" : "");
}

static void count(struct batch *batch, const struct task_outcome *result)
{
	batch->done++;
	batch->failed += result->status != 0;
}

void batch_tell(struct batch *batch, const struct batch_line *line,
		const struct task_outcome *result)
{
	json_auto_t *record = json_pack("{sI}", "line", (json_int_t)line->number);
	struct error err;

	count(batch, result);
	json_object_update_new(record, outcome_json(result));
	say_in_passing("");
	if (json_dumpf(record, stdout, JSON_ONE_LINE) < 0 || putchar('\n') < 0 ||
	    fflush(stdout) != 0)
		batch_halt(batch, STATUS_FAILED, "the results cannot be written");
	else if (result->started && batch_ledger_note(&batch->ledger, line->key,
						      json_pack("{sb}", "told", true), &err) < 0)
		batch_halt(batch, STATUS_FAILED, err.text);
}

static int make_queue(struct batch *batch, struct error *err)
{
	LIST(struct batch_line) fresh = { 0 };

	FOR_EACH (line, batch->file.lines) {
		json_t *known = json_object_get(batch->ledger.tasks, line->key);
		const struct task_outcome *result =
			outcome_from_json(json_object_get(known, "result"));
		const char *name = json_string_value(json_object_get(known, "name"));

		if (!batch->slurm && json_is_string(json_object_get(known, "element")))
			return fail(err, "tasks of this file were given to Slurm; add --slurm to "
					 "collect them");
		if (result && json_get_flag(known, "told"))
			count(batch, result);
		else if (result)
			batch_tell(batch, line, result);
		if (!result && name && file_exists(batch->state.tasks, name))
			APPEND(batch->queue, *line);
		else if (!result)
			APPEND(fresh, *line);
	}
	batch->inherited = batch->queue.count;
	FOR_EACH (line, fresh)
		APPEND(batch->queue, *line);
	if (batch->done)
		say("%s done already; --again runs %s anew",
		    text_counted((int64_t)batch->done, "task"), batch->done == 1 ? "it" : "them");
	return 0;
}

const char *batch_name_for(const struct batch_line *line)
{
	return line->name ? line->name : pool_format("batch-%s", random_hex(12));
}

static int start_worker(struct batch *batch, struct worker *worker, struct error *err)
{
	const struct batch_line *line = &batch->queue.items[batch->next];
	const char *earlier =
		json_get_text(json_object_get(batch->ledger.tasks, line->key), "name");
	const struct batch_job job = { &batch->file,
				       line,
				       &batch->parser,
				       &batch->ledger,
				       earlier ? earlier : batch_name_for(line),
				       earlier != NULL };

	/* A task that has that name already is somebody else's, and not to be waited for later. */
	if (!earlier && !file_exists(batch->state.tasks, job.name))
		TRY(batch_ledger_note(&batch->ledger, line->key,
				      json_pack("{ss}", "name", job.name), err));
	say_in_passing("");

	autoclose int report = open_memory_file("", 0);
	pid_t pid = report < 0 ? -1 : fork();

	if (pid < 0)
		return fail_errno(err, "cannot start a process for %s", job.name);
	if (pid == 0)
		batch_work(&job, report);
	*worker = (struct worker){ line, job.name, pid, take_fd(&report), process_open(pid) };
	batch->next++;
	batch->running++;
	return 0;
}

/* What runs already is waited for, whatever -j and the drain say. */
static void schedule(struct batch *batch)
{
	struct worker *worker = batch->workers;
	struct error err;

	while (batch->next < batch->queue.count && !batch->halt) {
		bool is_new = batch->next >= batch->inherited;

		if (is_new && drain_check(&batch->state, &err) < 0) {
			batch_halt(batch, err.status, err.text);
			return;
		}
		if (batch->running >= (!is_new ? JOBS_MOST : batch->jobs ? batch->jobs : 1))
			return;
		while (worker->pid)
			worker++;
		if (start_worker(batch, worker, &err) < 0)
			batch_halt(batch, err.status, err.text);
	}
}

/* One whose command never started is tried again by the next run of the file. */
static void collect(struct batch *batch, struct worker *worker)
{
	const char *text = read_whole(worker->report, MIB(16), NULL);
	json_auto_t *report = text ? json_loads(text, 0, NULL) : NULL;
	const struct task_outcome *result = outcome_from_json(report);

	close_fd(&worker->report);
	close_fd(&worker->handle);
	worker->pid = 0;
	batch->running--;
	if (result && !result->started) {
		batch_ledger_note(&batch->ledger, worker->line->key, json_pack("{sn}", "name"),
				  IGNORED);
		batch->unstarted = result;
	}
	if (!result) {
		batch_halt(batch, STATUS_FAILED,
			   pool_format("the process that waited for %s was killed", worker->name));
	} else if (!result->started && result->status == STATUS_WALL_OPEN) {
		batch_halt(batch, STATUS_WALL_OPEN, result->error ?: "");
	} else if (result->started || result->status < STATUS_SIGNAL_BASE || !batch->halt) {
		batch_tell(batch, worker->line, result);
	}
	batch_show_progress(batch, true);
}

static void stop_tasks(const struct batch *batch)
{
	for (const struct worker *worker = batch->workers; worker < batch->workers + JOBS_MOST;
	     worker++) {
		autoclosetask struct task task = TASK_CLOSED;

		/* Until its task has started, the worker passes that on. */
		if (worker->pid && kill(worker->pid, SIGTERM) == 0 &&
		    task_open(&batch->state, worker->name, &task, IGNORED) == 0 &&
		    task_is_locked(&task))
			process_signal(task.record.supervisor, SIGTERM, IGNORED);
	}
}

static void take_signal(struct batch *batch)
{
	int number = signals_take();
	bool is_polite = number == SIGINT && batch->halt != STATUS_SIGNAL_BASE + SIGINT;

	if (!number || number == SIGUSR1 || number == SIGUSR2)
		return;
	batch->halt = STATUS_SIGNAL_BASE + number;
	batch->leaves = number == SIGHUP;
	if (is_polite)
		complain("waiting for the running tasks; another Ctrl-C stops them");
	else if (!batch->leaves)
		stop_tasks(batch);
}

static void take_a_turn(struct batch *batch)
{
	struct pollfd watched[JOBS_MOST + 1] = { { .fd = signals_fd(), .events = POLLIN } };
	size_t watching = 1;

	for (size_t i = 0; i < JOBS_MOST; i++)
		if (batch->workers[i].pid)
			watched[watching++] = (struct pollfd){ batch->workers[i].handle, POLLIN };
	batch_show_progress(batch, false);
	poll(watched, watching, LOOK_INTERVAL);
	if (watched[0].revents)
		take_signal(batch);
	for (struct worker *worker = batch->workers; worker < batch->workers + JOBS_MOST; worker++)
		if (worker->pid && waitpid(worker->pid, NULL, WNOHANG) != 0)
			collect(batch, worker);
}

void batch_run_here(struct batch *batch)
{
	for (schedule(batch); batch->running && !batch->leaves; schedule(batch))
		take_a_turn(batch);
}

static int run_batch(struct batch *batch, struct error *err)
{
	TRY(make_queue(batch, err));
	if (batch->slurm)
		TRY(batch_run_in_slurm(batch, err));
	else
		batch_run_here(batch);
	say_in_passing("");

	size_t left = batch->file.lines.count - batch->done;

	if (left)
		complain("%s kept; run the same command to go on",
			 text_counted((int64_t)left, "task"));
	else if (isatty(STDERR_FILENO))
		say("%zu done, %zu failed", batch->done, batch->failed);
	return batch->halt ? batch->halt : batch->failed ? STATUS_SOME_FAILED : 0;
}

/* The layers are read before the first option, so the file's name is put behind the last. */
int batch_parse(struct batch *batch, const char *const *words, const char **path, struct error *err)
{
	const struct policy_parser *parser = &batch->parser;
	bool comes_first = words[0] && (words[0][0] != '-' || !words[0][1]);
	const char *const *rest;

	batch->parser = parser_defaults();
	batch->words = words;
	TRY(subcommand_parse(&subcommand_batch, batch, words + comes_first, &rest, err));
	*path = comes_first ? words[0] : rest[0];
	if (!*path || rest[!comes_first])
		return fail(
			err,
			"write 'cordon batch FILE [OPTIONS]', with the options all on one side");
	if (parser->invocation.name || parser->invocation.resume || parser->policy.in_place ||
	    parser->invocation.name_file)
		return fail(
			err,
			"each task of a batch has a name of its own, and a new worktree or none; "
			"drop --name, --cidfile, --resume and --in-place");
	if (batch->sbatch.count && !batch->slurm)
		return fail(err, "--sbatch goes with --slurm");
	return caller()->directory ? 0 : fail(err, "the current folder is gone; go to another");
}

static int batch_main(const char *const *words, struct error *err)
{
	static struct batch batch;
	struct repository repository;
	const char *path;

	TRY(batch_parse(&batch, words, &path, err));
	TRY(batch_file_read(path, &batch.parser, &batch.file, err));
	if (batch_file_needs_workspace(&batch.file, &batch.parser))
		TRY(repository_find(&repository, err));
	TRY(state_open(&batch.state, err));
	TRY(batch_ledger_open(&batch.state, batch.file.key, batch.again, &batch.ledger, err));
	TRY(signals_watch(err));
	return run_batch(&batch, err);
}

const struct subcommand subcommand_batch = {
	"batch",
	"FILE [-j N] [--again] [--slurm] [OPTIONS OF cordon run]",
	"Run a file of tasks, each in a worktree of its own",
	options,
	batch_main,
	policy_options,
};
