/*
 * cordon batch --slurm: submits the queue as job arrays, and collects each element that Slurm is
 * done with. A task that meets a drained node goes into a later array, which leaves that node out.
 * (scontrol's requeue cannot do that for a running job, and waits two minutes.)
 */
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/signals.h"
#include "base/spawn.h"
#include "base/text.h"
#include "cli/batch/batch.h"
#include "common/progress.h"
#include "task/probing/drain.h"

#include <signal.h>

enum { REQUEUES_MOST = 3, PAUSE_LEAST = 250, PAUSE_MOST = 15000 };

struct posting {
	const struct batch_line *line;
	const char *element; /* while it is with Slurm */
	bool is_inherited;   /* an earlier run of the file submitted it */
	bool is_over;
	int requeues;
};

struct campaign {
	struct batch *batch;
	LIST(struct posting) postings;
	strings arrays;
	size_t pending; /* how many of the batch's running elements are still to start */
	enum { NOTHING, PENDING, EVERYTHING } to_cancel, cancelled;
	bool is_in_trouble;
	int pause;
};

static int take_over(struct campaign *campaign, struct error *err)
{
	struct batch *batch = campaign->batch;

	FOR_EACH (line, batch->queue) {
		const json_t *known = json_object_get(batch->ledger.tasks, line->key);
		const char *element = json_get_text(known, "element");

		if (batch->inherited || json_get_flag(known, "launched"))
			return fail(err, "tasks of this file were started on this machine; finish "
					 "them without --slurm first");
		APPEND(campaign->postings, (struct posting){ line, element, element != NULL });
		if (element)
			APPEND(campaign->arrays, pool_slice(element, strcspn(element, "_")));
		batch->running += element != NULL;
	}
	strings_sort_unique(&campaign->arrays);
	return 0;
}

/* Submitting */

static strings drained_nodes(const struct state *state)
{
	strings drained = { 0 };

	FOR_EACH (node, state_nodes(state))
		if (access(path_join(state_of_node(state, *node), DRAIN_FILE), F_OK) == 0)
			APPEND(drained, *node);
	return drained;
}

/* Noted before sbatch runs, so that no kill leaves an element that the next run does not know. */
static int gather_array(struct campaign *campaign, struct slurm_array *array, struct error *err)
{
	struct batch *batch = campaign->batch;

	FOR_EACH (posting, campaign->postings) {
		if (posting->is_over || posting->element || array->size == SLURM_ARRAY_MOST)
			continue;
		if (!array->size) {
			array->name = pool_format("cordon-%s", random_hex(12));
			APPEND(campaign->arrays, array->name);
		}
		posting->element = slurm_element_name(array->name, array->size++);
		posting->is_inherited = false;
		batch->running++;
		TRY(element_order(batch, posting->line, posting->element, err));
		TRY(batch_ledger_note(&batch->ledger, posting->line->key,
				      json_pack("{ss}", "element", posting->element), err));
	}
	return 0;
}

static int submit(struct campaign *campaign, struct error *err)
{
	const struct batch *batch = campaign->batch;
	struct slurm_array array = { .at_once = batch->jobs, .options = batch->sbatch };

	TRY(gather_array(campaign, &array, err));
	if (!array.size)
		return 0;
	campaign->pause = PAUSE_LEAST;
	array.excluded = drained_nodes(&batch->state);
	array.folder = path_join(batch->state.path, BATCHES);
	array.command = ARGUMENTS(path_resolve("/proc/self/exe") ?: "cordon", "slurm-element",
				  batch->state.path, array.name);
	if (slurm_submit(&array, err) == 0)
		return 0;
	if (!array.excluded.count)
		return -1;
	/* sbatch's words when no node is left. */
	if (strstr(err->text, "node configuration is not available"))
		err->status = STATUS_WALL_OPEN;
	return fail_within(err, "leaving out %s, drained until 'cordon resume' is run there",
			   text_join(array.excluded, ", "));
}

/* Collecting */

static void requeue(struct batch *batch, struct posting *posting, const struct task_outcome *result)
{
	const char *refusal = pool_format("line %zu was refused by %s: %s", posting->line->number,
					  result->node ?: "", result->error ?: "");

	if (posting->requeues++ < REQUEUES_MOST)
		complain("%s", refusal);
	else
		batch_halt(batch, STATUS_WALL_OPEN,
			   pool_format("after %d requeues, %s", REQUEUES_MOST, refusal));
}

/* As on one machine, a task whose command never started is tried again by the next run. */
static int settle(struct batch *batch, struct posting *posting, const struct task_outcome *result,
		  struct error *err)
{
	bool started = result->started;

	TRY(batch_ledger_note(
		&batch->ledger, posting->line->key,
		json_pack("{sn so*}", "element", "result", started ? outcome_json(result) : NULL),
		err));
	element_forget(batch, posting->element);
	posting->element = NULL;
	batch->running--;
	if (!started && result->status == STATUS_WALL_OPEN) {
		requeue(batch, posting, result);
	} else if (started || (!posting->is_inherited && !batch->halt)) {
		posting->is_over = true;
		batch_tell(batch, posting->line, result);
	}
	return 0;
}

static int collect(struct campaign *campaign, const json_t *queue, struct error *err)
{
	struct batch *batch = campaign->batch;

	campaign->pending = 0;
	FOR_EACH (posting, campaign->postings) {
		const json_t *is_pending =
			posting->element ? json_object_get(queue, posting->element) : NULL;
		struct task_outcome *result = NULL;

		campaign->pending += json_is_true(is_pending);
		if (!posting->element || is_pending)
			continue;
		TRY(element_collect(batch, posting->line, posting->element, &result, err));
		if (!result)
			continue;
		TRY(settle(batch, posting, result, err));
		campaign->pause = PAUSE_LEAST;
	}
	return 0;
}

/* Waiting */

static int ask_slurm(struct campaign *campaign, json_t *queue, struct error *err)
{
	if (campaign->batch->halt && !campaign->to_cancel)
		campaign->to_cancel = PENDING;
	if (campaign->cancelled < campaign->to_cancel)
		TRY(slurm_cancel(campaign->arrays, campaign->to_cancel == PENDING, err));
	campaign->cancelled = campaign->to_cancel;
	return slurm_list(campaign->arrays, queue, err);
}

/* A controller that is restarting must not end the batch, nor have its silence taken for an end. */
static int look(struct campaign *campaign, struct error *err)
{
	size_t done = campaign->batch->done;
	bool was_in_trouble = campaign->is_in_trouble;
	json_auto_t *queue = json_object();

	campaign->is_in_trouble = ask_slurm(campaign, queue, err) < 0;
	if (!campaign->is_in_trouble)
		TRY(collect(campaign, queue, err));
	else if (!was_in_trouble)
		complain("%s; trying again", err->text);
	batch_show_progress(campaign->batch, campaign->batch->done > done);
	return 0;
}

static void sleep_or_take_signal(struct campaign *campaign)
{
	struct batch *batch = campaign->batch;

	progress_wait(-1, clock_now() + campaign->pause);
	if (campaign->pause < PAUSE_MOST)
		campaign->pause += campaign->pause / 4;

	int number = signals_take();

	if (!number || number == SIGUSR1 || number == SIGUSR2)
		return;
	batch->halt = STATUS_SIGNAL_BASE + number;
	batch->leaves = number == SIGHUP || campaign->to_cancel == EVERYTHING;
	campaign->to_cancel = EVERYTHING;
	campaign->pause = PAUSE_LEAST;
	if (!batch->leaves)
		complain("cancelling the job array, and waiting until its work is saved");
}

/* Slurm's limit on elements at once is for one array, so with -j there is one at a time. */
static bool has_room(const struct campaign *campaign)
{
	const struct batch *batch = campaign->batch;

	return !batch->halt && !campaign->is_in_trouble &&
	       !(batch->jobs ? batch->running : campaign->pending);
}

int batch_run_in_slurm(struct batch *batch, struct error *err)
{
	struct campaign campaign = { batch, .pause = PAUSE_LEAST };
	json_auto_t *none = json_object();

	if (strpbrk(batch->state.path, "%\\"))
		return fail(err,
			    "sbatch takes %s for a pattern; set CORDON_STATE_DIR to a path with no "
			    "%% or \\",
			    batch->state.path);
	TRY(take_over(&campaign, err));
	/* Only a Slurm that has answered once is waited for. */
	TRY(slurm_list(text_words("cordon-none"), none, err));
	for (;;) {
		if (batch->running)
			TRY(look(&campaign, err));
		/* Even a failed sbatch may have reached the controller: the next look decides. */
		if (has_room(&campaign) && submit(&campaign, err) < 0)
			batch_halt(batch, err->status, err->text);
		if (!batch->running)
			return 0;
		sleep_or_take_signal(&campaign);
		if (batch->leaves)
			return 0;
	}
}
