#include "task/listing.h"

#include "base/clock.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "common/units.h"
#include "task/containers/container.h"
#include "task/idleness.h"
#include "task/index.h"
#include "task/network/refusals.h"
#include "task/work/kinds.h"
#include "task/work/live_changes.h"
#include "task/work/work.h"

/* For the files of all the running tasks together. */
#define ESTIMATE_WAIT 500

/* More are a fleet, of which nobody reads each line. */
enum { ESTIMATED_MOST = 30 };

const struct worktree *listing_worktree(const struct task *task)
{
	const struct workspace_kind *kind = workspace_kind_of(task);
	struct worktree *worktree = pool_zeroed(sizeof *worktree);

	return kind->recall && kind->recall(task, worktree, IGNORED) > 0 ? worktree : NULL;
}

const char *listing_place(const struct task_record *record, const struct worktree *worktree)
{
	return worktree ? worktree->source.common_dir : record->workspace ?: "";
}

bool listing_has_work(const struct task_record *record, const struct worktree *worktree)
{
	if (!worktree || !worktree->branch || !record->ref || !record->commit ||
	    text_same(record->commit, worktree->base))
		return false;
	/* In place, the user's own branch has followed the task, as a rule. */
	return git_kind(worktree)->has_own_branch || text_equal(record->ref, worktree->branch) ||
	       text_after(record->ref, worktree_ref_space(worktree));
}

static int64_t last_activity(const struct task *task)
{
	const struct task_record *record = &task->record;
	const char *stamp = record->ended ?: record->finished ?: record->started ?: record->created;
	int64_t life = record->ended || record->finished ? 0 : idleness_last_life(task);
	int64_t then = 0;

	if (stamp)
		clock_from_stamp(stamp, &then);
	return life > then ? life : then;
}

struct task_row listing_row(const struct task *task)
{
	const struct worktree *worktree = listing_worktree(task);

	return (struct task_row){
		.name = task->name,
		.folder = task->path,
		.state = task_state(task),
		.is_locked = task_is_locked(task),
		.is_in_place = !task->record.worktree && !task->record.no_workspace,
		.snapshot = json_get_text(task->record.origin.underlay, "snapshot"),
		/* From the folder, as some may have been restored since the record was written. */
		.aside = workspace_aside(task, false),
		.refusals = refusals_of(task),
		.active = last_activity(task),
		.worktree = worktree,
		.place = listing_place(&task->record, worktree),
		.changed_files = -1,
		.record = task->record,
	};
}

void listing_add(task_rows *rows, const struct task *task)
{
	struct task_row row = listing_row(task);

	json_incref(row.record.labels);
	json_incref(row.record.container);
	json_incref(row.record.limits);
	json_incref(row.record.usage);
	row.record.worktree = row.record.in_place.protection = row.record.in_place.git = NULL;
	APPEND(*rows, row);
}

const char *listing_branch(const struct task_record *record)
{
	return record->has & HAS_BRANCH ? record->ref : record->origin.branch;
}

strings listing_ports(const struct task_row *row)
{
	return row->is_locked && !(row->record.has & HAS_STATUS) ? row->record.ports
								 : (strings){ 0 };
}

static json_t *describe(const struct task_row *row)
{
	const struct task_record *record = &row->record;
	json_t *unsaved = record->has & HAS_UNSAVED ? json_array() : NULL;

	FOR_EACH (each, record->unsaved)
		json_array_append_new(unsaved, json_from_struct(each, task_unsaved_fields, 0));
	/* clang-format off */
	return json_pack("{so ss ss? so so? ss? so? ss? ss? ss? ss? so? ss? ss? ss? ss? ss? so? so? sb so so so sI ss? so? so?}",
		"name", json_text(row->name), "state", task_state_name(row->state),
		"branch", listing_branch(record), "folder", json_text(row->folder),
		"pid", row->is_locked ? json_integer(record->supervisor.pid) : NULL,
		"run_id", record->run_id,
		"command", record->command.count ? json_texts(record->command.items) : NULL,
		"workspace", record->workspace, "created", record->created,
		"started", record->started, "finished", record->finished,
		"status", record->has & HAS_STATUS ? json_integer(record->status) : NULL,
		"cause", task_cause_name(record->cause), "commit", record->commit,
		"image", record->image, "image_digest", record->image_digest,
		"work", task_work_name(record->work),
		"output", record->has & HAS_OUTPUT ? json_texts(record->output.items) : NULL,
		"unsaved", unsaved, "slim", record->slim,
		"labels", json_incref(record->labels) ?: json_object(),
		"aside", json_texts(row->aside.items), "ports", json_texts(listing_ports(row).items),
		"refusals", (json_int_t)row->refusals,
		"last_activity", row->active ? pool_copy(clock_stamp(row->active).text) : NULL,
		"changed_files", row->changed_files < 0 ? NULL : json_integer(row->changed_files),
		"merged", row->standing.is_known ? json_boolean(row->standing.is_merged) : NULL);
	/* clang-format on */
}

json_t *listing_json(task_rows rows)
{
	json_t *array = json_array();

	FOR_EACH (row, rows)
		json_array_append_new(array, describe(row));
	return array;
}

json_t *listing_details(const struct task_row *row)
{
	const struct task_record *record = &row->record;
	bool has_started = record->has & HAS_START;
	json_t *object = describe(row);

	/* clang-format off */
	json_object_update_new(object, json_pack("{ss? so? so? ss? so? sO? sO? ss? ss? sb ss?}",
		"ended", record->ended,
		"detached", has_started ? json_boolean(record->detached) : NULL,
		"tty", has_started ? json_boolean(record->tty) : NULL,
		"policy_rev", record->policy_rev,
		"policy", has_started ? json_texts(record->policy.items) : NULL,
		"limits", record->limits, "usage", record->usage, "error", record->error,
		"base", record->origin.base, "in_place", row->is_in_place,
		"snapshot", row->snapshot));
	/* clang-format on */
	return object;
}

const char *listing_age(const char *stamp)
{
	int64_t created;

	if (!stamp || !clock_from_stamp(stamp, &created))
		return "-";

	int64_t age = clock_calendar() - created;
	int64_t unit = age < HOURS(1) ? SECONDS(1) : age < HOURS(24) ? MINUTES(1) : HOURS(1);

	return text_from_duration(age < 0 ? 0 : age - age % unit);
}

void listing_find(const struct state *state, strings names, task_rows *rows)
{
	struct error err;

	FOR_EACH (name, names) {
		autoclosetask struct task task = TASK_CLOSED;

		if (task_find(state, *name, &task, &err) < 0)
			complain_of(&err);
		else
			listing_add(rows, &task);
	}
}

void listing_open(const struct state *state, strings names, task_rows *rows)
{
	struct error err;

	FOR_EACH (name, names) {
		autoclosetask struct task task = TASK_CLOSED;

		if (task_open(state, *name, &task, &err) == 0)
			listing_add(rows, &task);
		else if (err.code != ENOENT)
			complain_of(&err);
	}
}

int listing_gather(const struct state *state, bool all, task_rows *rows, struct error *err)
{
	task_entries tasks = { 0 };
	task_rows found = { 0 };
	strings names = { 0 };

	TRY(all ? task_names(state, &names, err) : task_index_list(state, true, &tasks, err));
	FOR_EACH (entry, tasks)
		if (!entry->is_settled || entry->is_partial)
			APPEND(names, entry->name);
	listing_open(state, names, &found);
	FOR_EACH (row, found)
		if (all || row->state != STATE_FINISHED || row->record.work == WORK_PARTIAL ||
		    container_is_restarting(&row->record))
			APPEND(*rows, *row);
	return 0;
}

const struct repository *listing_repository_here(const struct state *state)
{
	static struct repository here;
	static enum tristate is_found;
	const char *folder = caller()->directory;

	/* In the state folder it would be a task's. */
	if (!is_found)
		is_found = folder && !path_within(folder, state->path) &&
					   repository_find(&here, IGNORED) == 0
				   ? TRISTATE_YES
				   : TRISTATE_NO;
	return is_found == TRISTATE_YES ? &here : NULL;
}

/* For all the rows from `first` on that are of its repository, at once. */
static void assess_branches(struct task_row *first, const struct task_row *end)
{
	standings asked = { 0 };
	LIST(ptrdiff_t) offsets = { 0 };

	for (struct task_row *row = first; row < end; row++) {
		if (!listing_has_work(&row->record, row->worktree) ||
		    !text_equal(row->place, first->place) ||
		    row->worktree->source.inode != first->worktree->source.inode)
			continue;
		APPEND(asked, (struct standing){ .ref = work_full_ref(row->record.ref),
						 .commit = row->record.commit,
						 .worktree = row->worktree });
		APPEND(offsets, row - first);
	}
	if (worktree_check_source(first->worktree, IGNORED) == 0)
		standings_find(&first->worktree->source, asked);
	for (size_t i = 0; i < asked.count; i++)
		first[offsets.items[i]].standing = asked.items[i];
}

static bool can_be_estimated(const struct task_row *row)
{
	return row->state == STATE_RUNNING && !row->is_in_place && row->worktree;
}

static void assess_running(task_rows rows)
{
	int64_t deadline = clock_now() + ESTIMATE_WAIT;
	size_t running = 0;

	FOR_EACH (row, rows)
		running += can_be_estimated(row);
	FOR_EACH (row, rows) {
		if (running > ESTIMATED_MOST || !can_be_estimated(row))
			continue;

		struct live_changes changes = live_changes_estimate(row->worktree, deadline);

		row->changed_files = changes.files;
		row->active = changes.latest > row->active ? changes.latest : row->active;
	}
}

void listing_assess(task_rows rows)
{
	FOR_EACH (row, rows) {
		bool has_work = listing_has_work(&row->record, row->worktree);

		if (has_work && !row->standing.ref)
			assess_branches(row, rows.items + rows.count);
		if (row->standing.is_known)
			row->changed_files = row->standing.files;
		else if (!has_work && !row->is_in_place && (row->record.has & HAS_BRANCH))
			row->changed_files = 0;
	}
}

void listing_assess_for_table(const struct state *state, task_rows rows)
{
	const struct repository *here = rows.count ? listing_repository_here(state) : NULL;

	assess_running(rows);
	listing_assess(rows);
	FOR_EACH (row, rows)
		row->is_elsewhere =
			row->place[0] && !(here && text_equal(row->place, here->common_dir));
}
