/*
 * One element of a job array: a batch of one line, run on a node, in that node's state folder.
 *
 * It has a ledger of its own in the submitter's state folder, since appends from several machines
 * to one file get lost over NFS. The submitter writes the order there. The element adds its "node"
 * before anything starts, and then what any batch notes, or else why its task was "unstarted".
 */
#include "base/cleanup.h"
#include "base/files.h"
#include "base/signals.h"
#include "base/text.h"
#include "cli/batch/batch.h"
#include "cli/commands.h"
#include "common/caller.h"
#include "common/program.h"
#include "task/record.h"

/* The key of its one line. */
#define LINE "task"

int element_order(const struct batch *batch, const struct batch_line *line, const char *element,
		  struct error *err)
{
	autocloseledger struct batch_ledger ledger = LEDGER_CLOSED;

	TRY(batch_ledger_open(&batch->state, element, true, &ledger, err));
	return batch_ledger_note(
		&ledger, LINE,
		json_pack("{s{so so so so sI sO so ss}}", "order", "directory",
			  json_bytes(caller()->directory), "words",
			  json_byte_list(CONCAT(batch->words)), "path",
			  json_bytes(batch->file.path), "real", json_bytes(batch->file.real),
			  "number", (json_int_t)line->number, "object", line->object, "command",
			  json_byte_list(line->command), "name", batch_name_for(line)),
		err);
}

/* On the node */

static int take_order(struct batch *batch, const char *node, struct error *err)
{
	const json_t *known = json_object_get(batch->ledger.tasks, LINE);
	const json_t *order = json_object_get(known, "order");
	const char *directory = json_get_bytes(order, "directory");
	const char *path;

	if (!directory)
		return fail(err,
			    "%s has no order for this element; it must be shared by every node",
			    batch->state.path);
	if (json_object_get(known, "node"))
		return fail(err, "this element has run before, and a task is never run twice");
	TRY(batch_ledger_note(&batch->ledger, LINE, json_pack("{ss}", "node", node), err));
	/* Should the node fail, this tells the submitter where the work is. */
	if (fdatasync(batch->ledger.fd) < 0)
		return fail_errno(err, "cannot write to %s", batch->state.path);
	if (caller_move(directory) < 0)
		return fail_errno(err, "cannot enter %s on %s", directory, node);
	/* Before the change of state folder: the submitter's says which cordon.ini is trusted. */
	TRY(batch_parse(batch, json_get_byte_list(order, "words").items, &path, err));
	batch->file =
		(struct batch_file){ json_get_bytes(order, "path"), json_get_bytes(order, "real") };
	APPEND(batch->file.lines, (struct batch_line){ (size_t)json_get_number(order, "number", 0),
						       json_object_get(order, "object"), LINE,
						       json_get_text(order, "name"),
						       json_get_byte_list(order, "command") });
	APPEND(batch->queue, batch->file.lines.items[0]);
	return 0;
}

static int enter_state(const char *location, struct state *state, struct error *err)
{
	if (setenv("CORDON_STATE_DIR", location, 1) < 0)
		return fail_errno(err, "cannot use %s as the state folder", location);
	return state_open(state, err);
}

static int element_main(const char *const *words, struct error *err)
{
	static struct batch batch;
	const char *node = getenv("SLURMD_NODENAME");
	const char *number = getenv("SLURM_ARRAY_TASK_ID");
	const char *const *operands;
	uint64_t index;

	TRY(subcommand_parse(&subcommand_slurm_element, NULL, words, &operands, err));
	if (!operands[0] || !operands[1] || operands[2] || !state_is_node_name(operands[1]) ||
	    !node || !state_is_node_name(node) || !number ||
	    !text_to_number(number, SLURM_ARRAY_MOST, &index))
		return fail(err, "this is for Slurm to run; write 'cordon batch FILE --slurm'");
	TRY(signals_watch(err));
	TRY(enter_state(operands[0], &batch.state, err));
	TRY(batch_ledger_open(&batch.state, slurm_element_name(operands[1], index), false,
			      &batch.ledger, err));
	TRY(take_order(&batch, node, err));
	TRY(enter_state(state_of_node(&batch.state, node), &batch.state, err));
	TRY(signals_check(err));
	/* So that a drain is met by the task, which then has a result that says so. */
	batch.inherited = 1;
	batch_run_here(&batch);
	if (batch.unstarted)
		TRY(batch_ledger_note(&batch.ledger, LINE,
				      json_pack("{so}", "unstarted", outcome_json(batch.unstarted)),
				      err));
	return batch.halt ? batch.halt : batch.failed > 0;
}

const struct subcommand subcommand_slurm_element = {
	"slurm-element", "STATE ARRAY", "Run one task of 'cordon batch --slurm'; Slurm calls it",
	no_options,	 element_main,
};

/* Back with the submitter */

static const char *log_of(const char *element)
{
	return pool_format(BATCHES "/%s.log", element);
}

static bool is_running(const struct state *state, const char *name)
{
	autoclosetask struct task task = TASK_CLOSED;

	return task_open(state, name, &task, IGNORED) == 0 && task_is_locked(&task);
}

static int rescue(const struct batch *batch, const struct batch_job *job, const char *node,
		  struct task_outcome **result, struct error *err)
{
	autoclosestate struct state state = { .folder = -1, .tasks = -1 };

	TRY(state_open_at(state_of_node(&batch->state, node), &state, err));
	if (is_running(&state, job->name))
		return 0;
	*result = batch_recover(job, &state, false);
	return 1;
}

static struct task_outcome *result_of_silence(const struct batch *batch, const char *element,
					      const char *name)
{
	autoclose int log = open_without_links(batch->state.folder, log_of(element), O_RDONLY, 0);
	const char *said = program_complaint(log);

	return outcome_unstarted(
		name, STATUS_FAILED,
		said[0] ? said
			: pool_format("Slurm ended its job before it started: it was "
				      "cancelled, or its node cannot reach %s",
				      batch->state.path));
}

int element_collect(const struct batch *batch, const struct batch_line *line, const char *element,
		    struct task_outcome **result, struct error *err)
{
	autocloseledger struct batch_ledger ledger = LEDGER_CLOSED;

	if (batch_ledger_open(&batch->state, element, false, &ledger, err) < 0)
		return err->code == EAGAIN ? 0 : -1;

	const json_t *known = json_object_get(ledger.tasks, LINE);
	const char *node = json_get_text(known, "node");
	const struct batch_job job = { .line = &(struct batch_line){ .key = LINE },
				       .ledger = &ledger,
				       .name = json_get_text(known, "name") };

	*result = outcome_from_json(json_object_get(known, "result")
					    ?: json_object_get(known, "unstarted"));
	if (!*result && node && job.name) {
		int rescued = rescue(batch, &job, node, result, err);

		if (rescued <= 0)
			return rescued;
	}
	if (!*result)
		*result = result_of_silence(batch, element,
					    json_get_text(json_object_get(known, "order"), "name")
						    ?: batch_name_for(line));
	(*result)->is_from_slurm = true;
	(*result)->node = node;
	return 1;
}

void element_forget(const struct batch *batch, const char *element)
{
	unlinkat(batch->state.folder, pool_format(BATCHES "/%s.jsonl", element), 0);
	unlinkat(batch->state.folder, log_of(element), 0);
}
