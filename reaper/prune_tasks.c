/* Which tasks and branches `cordon prune` takes. */
#include "reaper/prune.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/text.h"
#include "reaper/removal.h"
#include "store/objects/repo_store.h"
#include "task/listing.h"
#include "task/work/fates.h"
#include "task/work/saving.h"
#include "task/work/work.h"
#include "worktree/host/live_branches.h"
#include "worktree/host/merged.h"

#define MERGED "merged"

/* What is in a task's folder besides its work and its output. */
struct contents {
	struct pruning *pruning; /* NULL if nothing is to be measured */
	bool has_tool_state;
	bool has_rebuildable;
	int64_t rebuildable_bytes;
};

static bool is_empty_folder(int folder, const char *name)
{
	autoclosedir DIR *listing = open_listing(folder, name);

	return listing && !next_entry(listing);
}

static void notice(int folder, const char *name, enum fate fate, void *context)
{
	struct contents *contents = context;

	contents->has_tool_state |= fate == FATE_TOOL_STATE;
	if (fate != FATE_REBUILDABLE || is_empty_folder(folder, name))
		return;
	contents->has_rebuildable = true;
	if (contents->pruning)
		contents->rebuildable_bytes += prune_measure(contents->pruning, folder, name);
}

static struct contents contents_of(const struct task *task, const json_t *findings,
				   struct pruning *measurer)
{
	struct contents contents = { .pruning = measurer };

	inventory_visit(task, findings, notice, &contents);
	return contents;
}

/* To compare it again would save the difference, which a dry run must not. */
static bool has_changed_since(const struct task *task)
{
	struct timespec when;
	json_auto_t *findings = fates_load(task, &when);

	return file_exists(task->folder, TASK_WORKTREE) && !task->record.slim &&
	       (!findings || inventory_is_outdated(task, findings, when));
}

/* NULL if its folder can be judged as it is. */
static const char *why_untouchable(const struct task *task)
{
	enum task_state state = task_state(task);

	if (task_is_locked(task))
		return "running";
	if (state != STATE_FINISHED)
		return task_state_name(state);
	return !task->record.discarded && has_changed_since(task) ? "changed since it was saved"
								  : NULL;
}

/* NULL if there is nothing to lose with them. */
static const char *why_refs_stay(task_refs refs)
{
	FOR_EACH (ref, refs)
		if (ref->role == REF_BRANCH && (!ref->is_merged || ref->is_checked_out))
			return ref->is_merged ? "checked out" : "not merged";
	FOR_EACH (ref, refs)
		if (ref->role == REF_SIDE && !ref->is_merged)
			return "a side ref is not merged";
	return NULL;
}

/* The refs say it all only while the branch has the task's own commit. */
static const char *why_work_stays(const struct removal_plan *plan, const char *commit)
{
	enum branch_state state;
	const char *tip;

	if (branch_look_up(&plan->worktree, work_full_ref(plan->task->record.ref), commit, &state,
			   &tip, IGNORED) < 0)
		return "git cannot read its branch";
	if (state == BRANCH_SOURCE_GONE)
		return "its repository is gone";
	return state == BRANCH_HOLDS_WORK || branch_is_merged(&plan->worktree, commit)
		       ? NULL
		       : "not merged";
}

static void judge(const struct removal_plan *plan, const json_t *findings, struct pruned *item)
{
	const struct task *task = plan->task;
	bool has_work = listing_has_work(&task->record, &plan->worktree);
	const char *why = plan->inventory.unsaved.count ? "unsaved" : why_refs_stay(plan->refs);

	if (!why && has_work)
		why = why_work_stays(plan, task->record.commit);
	if (!why && task->record.container)
		why = "it is a container";
	/* With no work to merge, these are all that the task was for. */
	if (!why && !has_work && plan->inventory.output.count)
		why = "it has only output";
	if (!why && !has_work && task_signs(task).age < TASK_WHOLE_FOR &&
	    contents_of(task, findings, NULL).has_tool_state)
		why = "its home may have a conversation";
	if (!why && !has_work && task_signs(task).age < TASK_WHOLE_FOR && task->record.detached)
		why = "its log may be unread";
	item->action = why && !task->record.discarded ? PRUNE_KEEP : PRUNE_DELETE;
	item->why = item->action == PRUNE_KEEP ? why : has_work ? MERGED : "nothing to merge";
}

static int take_away(struct pruning *pruning, struct removal_plan *plan, struct pruned *item,
		     struct error *err)
{
	item->output = plan->inventory.output;
	FOR_EACH (ref, removal_doomed_refs(plan))
		APPEND(item->refs, task_ref_shown(ref));
	if (plan->task)
		item->bytes = prune_measure(pruning, pruning->state->tasks, plan->name);
	return pruning->dry ? 0 : removal_carry_out(pruning->state, plan, err);
}

/* The checkout stays, so that the task goes on just where it was. */
static int trim(struct pruning *pruning, struct task *task, const json_t *findings,
		struct pruned *item, struct error *err)
{
	struct contents contents = contents_of(task, findings, pruning);
	json_auto_t *anew = NULL;

	if (!contents.has_rebuildable)
		return 0;
	item->action = PRUNE_TRIM;
	item->bytes = contents.rebuildable_bytes;
	if (pruning->dry)
		return 0;
	TRY(inventory_sweep(task, findings, false, err));
	/* That has changed its folders' times, which the next prune would take for new work. */
	TRY(saving_compare(task, &anew, &(struct inventory){ 0 }, err));
	underlay_tidy(task->folder);
	return 0;
}

/* Nothing would bring back what a snapshot gave, or hide the version that lies beneath. */
static bool may_trim(const struct task *task)
{
	const struct underlay underlay = work_underlay(task);

	return !underlay.copied_until && !underlay.work_layers;
}

/* To ask about one task takes as many runs of git as to ask about all, and most are not merged. */
static strings find_unmerged(const struct state *state, strings names)
{
	task_rows rows = { 0 };
	strings unmerged = { 0 };

	FOR_EACH (name, names) {
		autoclosetask struct task task = TASK_CLOSED;

		if (task_open(state, *name, &task, IGNORED) == 0 && !task.record.discarded)
			listing_add(&rows, &task);
	}
	listing_assess(rows);
	FOR_EACH (row, rows)
		if (row->standing.is_surely_unmerged)
			APPEND(unmerged, row->name);
	return strings_sorted(unmerged);
}

static int prune_task(struct pruning *pruning, struct task *task, bool is_unmerged,
		      struct pruned *item, struct error *err)
{
	struct removal_plan plan = { .task = task, .name = task->name };
	/* A launch has its lock before it has a record, and must not find the lock taken. */
	int claimed = pruning->dry || !task_is_finished(task) ? 1 : task_claim(task, err);

	TRY(claimed);
	item->why = claimed ? why_untouchable(task) : "running";
	if (item->why)
		return 0;
	if (!pruning->dry)
		TRY(work_end_writers(task, err));

	json_auto_t *findings = saving_known_findings(task);

	plan.inventory = inventory_take(task, findings);
	if (is_unmerged) {
		item->why = plan.inventory.unsaved.count ? "unsaved" : "not merged";
	} else {
		TRY(removal_find_refs(&plan, NULL, err));
		judge(&plan, findings, item);
	}
	/* Its deletion was cut short, and may have been one that leaves the branch. */
	if (task->record.discarded)
		plan.refs.count = 0;
	if (item->action == PRUNE_DELETE)
		return take_away(pruning, &plan, item, err);
	return may_trim(task) ? trim(pruning, task, findings, item, err) : 0;
}

static void add_needs(struct pruning *pruning, const struct task *task)
{
	strings_extend(&pruning->layers, work_underlay(task).layers.items);
	if (task->record.image_digest)
		APPEND(pruning->images, task->record.image_digest);
	FOR_EACH_PART (part, listing_worktree(task))
		APPEND(pruning->stores, repo_store_of(pruning->state, part).path);
}

int prune_tasks(struct pruning *pruning, struct error *err)
{
	strings names = { 0 };

	TRY(task_names(pruning->state, &names, err));

	strings unmerged = find_unmerged(pruning->state, names);

	FOR_EACH (name, names) {
		autoclosetask struct task task = TASK_CLOSED;
		struct pruned item = { .kind = PRUNE_TASK, .name = *name };
		int result = task_open(pruning->state, *name, &task, err);

		if (result < 0 && err->code == ENOENT)
			continue;
		pruning->needs_are_unknown |= !task.record.run_id;
		if (result == 0)
			result = prune_task(pruning, &task, strings_contain(unmerged, *name), &item,
					    err);
		if (result < 0 || item.action != PRUNE_DELETE)
			add_needs(pruning, &task);
		prune_report(pruning, item, result, err);
	}
	return 0;
}

static bool has_met_task(const struct pruning *pruning, const char *name)
{
	FOR_EACH (item, pruning->items)
		if (item->kind == PRUNE_TASK && text_equal(item->name, name))
			return true;
	return file_exists(pruning->state->tasks, name);
}

/* Returns 1 if it goes. */
static int prune_branch(struct pruning *pruning, const struct repository *source,
			struct pruned *item, struct error *err)
{
	struct removal_plan plan = { .name = text_after(item->name, "cordon/") };

	TRY(task_refs_recall(source, item->name, &plan.worktree, err));
	/* Otherwise the user has made it. */
	if (!plan.worktree.run_id)
		return 0;
	TRY(removal_find_refs(&plan, NULL, err));
	if (!plan.refs.count || why_refs_stay(plan.refs))
		return 0;
	return take_away(pruning, &plan, item, err) < 0 ? -1 : 1;
}

void prune_branches(struct pruning *pruning)
{
	const struct repository *source = listing_repository_here(pruning->state);
	struct error err;

	if (!source)
		return;
	if (!pruning->dry)
		live_branches_tidy(source, "*");

	struct program git = HOST_GIT(source, "for-each-ref", "--format=%(refname:strip=2)",
				      "refs/heads/cordon/*");

	FOR_EACH (branch, repository_items(git, '\n')) {
		struct pruned item = {
			.kind = PRUNE_BRANCH, .name = *branch, .action = PRUNE_DELETE, .why = MERGED
		};
		int result = has_met_task(pruning, text_after(*branch, "cordon/"))
				     ? 0
				     : prune_branch(pruning, source, &item, &err);

		if (result)
			prune_report(pruning, item, result, &err);
	}
}
