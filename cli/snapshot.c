/* cordon snapshot: makes, lists and removes snapshots. */
#include "store/snapshots/snapshot.h"
#include "base/say.h"
#include "base/signals.h"
#include "base/spawn.h"
#include "base/text.h"
#include "cli/commands.h"
#include "common/table.h"
#include "common/units.h"
#include "task/listing.h"
#include "task/snapshots/collect.h"
#include "task/snapshots/take.h"

static int create_main(const char *const *words, struct error *err)
{
	autoclosetask struct task task = TASK_CLOSED;
	struct snapshot_record record;
	strings operands = { 0 };
	struct state state;

	TRY(subcommand_parse_task(&subcommand_snapshot_create, NULL, words, 2, 2, &operands, err));

	const char *name = operands.items[1];

	if (task_check_name(name, err) < 0)
		return fail_within(err, "a snapshot is named as a task is");
	TRY(state_open(&state, err));
	TRY(task_find(&state, operands.items[0], &task, err));
	TRY(snapshot_check_is_free(&state, name, err));
	TRY(signals_watch(err));
	TRY(snapshot_take(&task, name, &record, err));
	say("made the snapshot %s (%s); 'cordon run --snapshot %s' starts from it", name,
	    text_from_size(record.bytes), name);
	return 0;
}

static json_t *as_json(const struct snapshot_record *record)
{
	return json_pack("{so ss so ss? so ss ss sI sI so}", "name", json_text(record->name),
			 "kind", snapshot_kind_name(record->kind), "workspace",
			 json_text(json_get_bytes(record->worktree, "top")), "base",
			 json_get_text(record->worktree, "base"), "of", json_text(record->about),
			 "created", record->created, "used", clock_stamp(record->used).text,
			 "bytes", (json_int_t)record->bytes, "layers",
			 (json_int_t)record->layers.count, "image", json_text(record->image));
}

static void add_row(table *rows, const struct snapshot_record *record)
{
	table_add(rows,
		  ARGUMENTS(record->name, json_get_bytes(record->worktree, "top") ?: "-",
			    pool_format("%.12s", json_get_text(record->worktree, "base") ?: "-"),
			    text_from_size(record->bytes),
			    listing_age(clock_stamp(record->used).text),
			    pool_format("%.60s", record->about ?: "-")));
}

static int list_main(const char *const *words, struct error *err)
{
	json_auto_t *entries = json_array();
	struct snapshot_record record;
	struct state state;
	table rows = { 0 };
	bool json = false;

	TRY(subcommand_parse(&subcommand_snapshot_ls, &json, words, NULL, err));
	TRY(state_open(&state, err));
	table_add(&rows, ARGUMENTS("NAME", "WORKSPACE", "BASE", "SIZE", "USED", "OF"));
	FOR_EACH (name, snapshot_names(&state, "")) {
		if (snapshot_read(&state, *name, &record, err) < 0) {
			if (err->code != ENOENT)
				complain_of(err);
		} else if (record.kind != SNAPSHOT_FORK) {
			json_array_append_new(entries, as_json(&record));
			add_row(&rows, &record);
		}
	}
	if (json)
		json_print(entries);
	else
		table_print(rows);
	return 0;
}

static int remove_main(const char *const *words, struct error *err)
{
	strings names = { 0 };
	struct state state;
	int status = 0;

	TRY(subcommand_parse_task(&subcommand_snapshot_rm, NULL, words, 0, SIZE_MAX, &names, err));
	if (!names.count)
		return fail(err,
			    "write 'cordon snapshot rm NAME...'; 'cordon snapshot ls' lists them");
	TRY(state_open(&state, err));
	FOR_EACH (name, names) {
		if (snapshot_remove(&state, *name, err) < 0) {
			complain_of(err);
			status = STATUS_FAILED;
		}
	}
	layers_collect(&state);
	return status;
}

const struct subcommand subcommand_snapshot_create = {
	"snapshot create",
	"TASK NAME",
	"Keep a task's files and home as they stand, to start others from",
	no_options,
	create_main,
};

const struct subcommand subcommand_snapshot_ls = {
	"snapshot ls", "[--json]", "List the snapshots", json_array_options, list_main,
};

const struct subcommand subcommand_snapshot_rm = {
	"snapshot rm", "NAME...",   "Remove snapshots; the tasks that started from them go on",
	no_options,    remove_main,
};
