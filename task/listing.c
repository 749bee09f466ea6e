#include "task/listing.h"

#include "base/clock.h"
#include "base/say.h"
#include "base/text.h"
#include "common/program.h"
#include "common/table.h"
#include "common/units.h"
#include "task/index.h"
#include "task/staleness.h"
#include "task/summary.h"
#include "task/work/in_place.h"

#include <stdio.h>

enum { COMMAND_SHOWN_MOST = 60 };

static const char *state_of(const struct task *task)
{
	struct task_signs signs = task_signs(task);

	if (signs.finished)
		return signs.awaits_saving ? "unsaved" : "finished";
	if (!signs.locked || judge_task(&signs) == TASK_OVERDUE)
		return "stale";
	if (json_object_get(task->facts, "ended"))
		return "saving";
	return json_object_get(task->facts, "started") ? "running" : "starting";
}

json_t *listing_describe(const struct task *task)
{
	static const char *const copied[] = { "run_id",	 "command",  "workspace",    "created",
					      "started", "finished", "status",	     "cause",
					      "commit",	 "image",    "image_digest", "work",
					      "output",	 "unsaved" };
	const char *state = state_of(task);
	const char *ref = json_get_text(task->facts, "ref");
	const char *branch = json_get_text(json_object_get(task->facts, "worktree"), "branch");
	bool settled = json_object_get(task->facts, "commit");
	json_t *labels = json_object_get(task->facts, "labels");
	json_t *entry = json_pack(
		"{so ss ss? so so}", "name", json_text(task->name), "state", state, "branch",
		settled ? ref : branch, "folder", json_text(task->path), "pid",
		task_is_locked(task) ? json_integer(task->record.supervisor.pid) : json_null());

	for (size_t i = 0; i < COUNT(copied); i++) {
		json_t *fact = json_object_get(task->facts, copied[i]);

		json_object_set(entry, copied[i], fact ? fact : json_null());
	}
	json_object_set_new(entry, "slim", json_boolean(json_get_flag(task->facts, "slim")));
	json_object_set_new(entry, "labels", labels ? json_incref(labels) : json_object());
	json_object_set_new(entry, "aside", json_texts(work_in_place_aside(task, false).items));
	return entry;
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

static const char *command_of(const json_t *entry)
{
	strings words = { 0 };
	size_t index;
	json_t *word;

	json_array_foreach (json_object_get(entry, "command"), index, word)
		if (json_is_string(word))
			APPEND(words, text_shell_word(json_string_value(word)));

	const char *line = text_join(words, " ");

	return strlen(line) > COMMAND_SHOWN_MOST
		       ? pool_format("%.*s...", COMMAND_SHOWN_MOST - 3, line)
		       : line;
}

static const char *shown_state(const json_t *entry)
{
	const char *state = json_peek_text(entry, "state");
	json_int_t status = json_get_number(entry, "status", -1);

	if (text_equal(state, "finished") && text_equal(json_peek_text(entry, "work"), "partial"))
		state = "partial";
	return pool_format("%s%s%s", state, status < 0 ? "" : pool_format(" (%lld)", status),
			   json_array_size(json_object_get(entry, "output")) ? ", output" : "");
}

static void tell_of_unsaved(const json_t *entry)
{
	const char *name = json_peek_text(entry, "name");
	strings aside = json_get_byte_list(entry, "aside");
	strings items = { 0 };
	size_t index;
	json_t *each;

	json_array_foreach (json_object_get(entry, "unsaved"), index, each)
		if (!text_equal(json_peek_text(each, "why"), "moved aside"))
			APPEND(items, pool_format("%s (%s)", json_peek_text(each, "path"),
						  json_peek_text(each, "why")));
	if (items.count)
		say("only the folder of %s has %s", name, summary_list(items));
	if (aside.count)
		say("%s had these moved aside from %s: %s; 'cordon restore %s' moves them back",
		    name, json_peek_text(entry, "workspace"), summary_list(aside), name);
}

void listing_print(const json_t *entries)
{
	table rows = { 0 };
	size_t index;
	json_t *entry;

	table_add(&rows, ARGUMENTS("NAME", "STATE", "AGE", "BRANCH", "COMMAND"));
	json_array_foreach (entries, index, entry) {
		const char *branch = json_get_text(entry, "branch");

		table_add(&rows, ARGUMENTS(json_get_text(entry, "name"), shown_state(entry),
					   listing_age(json_get_text(entry, "created")),
					   branch ? branch : "-", command_of(entry)));
	}
	table_print(rows);
	fflush(stdout);
	json_array_foreach (entries, index, entry)
		tell_of_unsaved(entry);
}

int listing_gather(const struct state *state, bool all, json_t *entries, struct error *err)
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
		} else if (all || !text_equal(state_of(&task), "finished") ||
			   task_work(&task) == WORK_PARTIAL) {
			json_array_append_new(entries, listing_describe(&task));
		}
	}
	return 0;
}
