#include "task/listing.h"

#include "base/clock.h"
#include "base/path.h"
#include "base/say.h"
#include "base/spawn.h"
#include "base/text.h"
#include "common/table.h"
#include "common/units.h"
#include "task/index.h"
#include "task/summary.h"
#include "task/work/kinds.h"

#include <stdio.h>

enum { COMMAND_SHOWN_MOST = 60 };

struct task_row listing_row(const struct task *task)
{
	return (struct task_row){
		.name = task->name,
		.folder = task->path,
		.state = task_state(task),
		.is_locked = task_is_locked(task),
		.is_in_place = !task->record.worktree && !task->record.no_workspace,
		.snapshot = json_get_text(task->record.origin.underlay, "snapshot"),
		/* From the folder, as some may have been restored since the record was written. */
		.aside = workspace_aside(task, false),
		.record = task->record,
	};
}

void listing_add(task_rows *rows, const struct task *task)
{
	struct task_row row = listing_row(task);

	json_incref(row.record.labels);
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
	return json_pack("{so ss ss? so so? ss? so? ss? ss? ss? ss? so? ss? ss? ss? ss? ss? so? so? sb so so so}",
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
		"ports", json_texts(listing_ports(row).items),
		"aside", json_texts(row->aside.items));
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

static const char *shown_command(strings command)
{
	const char *line = text_join(strings_map(command, text_shell_word), " ");

	return strlen(line) > COMMAND_SHOWN_MOST
		       ? pool_format("%.*s...", COMMAND_SHOWN_MOST - 3, line)
		       : line;
}

static const char *shown_state(const struct task_row *row)
{
	const struct task_record *record = &row->record;
	bool is_partial = row->state == STATE_FINISHED && record->work == WORK_PARTIAL;

	return pool_format("%s%s%s", is_partial ? "partial" : task_state_name(row->state),
			   record->has & HAS_STATUS ? pool_format(" (%d)", record->status) : "",
			   record->output.count ? ", output" : "");
}

static void tell_of_unsaved(const struct task_row *row)
{
	strings items = { 0 };

	FOR_EACH (each, row->record.unsaved)
		if (each->path && !path_within_any(each->path, row->aside))
			APPEND(items, pool_format("%s (%s)", each->path, each->why ?: ""));
	if (items.count)
		say("only the folder of %s has %s", row->name, summary_list(items));
	if (row->aside.count)
		say("%s had these moved aside from %s: %s; 'cordon restore %s' moves them back",
		    row->name, row->record.workspace ?: "", summary_list(row->aside), row->name);
}

void listing_print(task_rows rows)
{
	table lines = { 0 };

	table_add(&lines, ARGUMENTS("NAME", "STATE", "AGE", "BRANCH", "COMMAND"));
	FOR_EACH (row, rows)
		table_add(&lines,
			  ARGUMENTS(row->name, shown_state(row), listing_age(row->record.created),
				    listing_branch(&row->record) ?: "-",
				    shown_command(row->record.command)));
	table_print(lines);
	fflush(stdout);
	FOR_EACH (row, rows)
		tell_of_unsaved(row);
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

int listing_gather(const struct state *state, bool all, task_rows *rows, struct error *err)
{
	task_entries tasks = { 0 };
	strings names = { 0 };

	TRY(all ? task_names(state, &names, err) : task_index_list(state, true, &tasks, err));
	FOR_EACH (entry, tasks)
		if (!entry->is_settled || entry->is_partial)
			APPEND(names, entry->name);
	FOR_EACH (name, names) {
		autoclosetask struct task task = TASK_CLOSED;

		if (task_open(state, *name, &task, err) < 0) {
			if (err->code != ENOENT)
				complain_of(err);
		} else if (all || task_state(&task) != STATE_FINISHED ||
			   task_work(&task) == WORK_PARTIAL) {
			listing_add(rows, &task);
		}
	}
	return 0;
}
