/* Tasks, as Docker shows containers. A task's name serves as its id. */
#include "cli/docker/docker.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/docker/status.h"
#include "common/patterns.h"

#include <regex.h>

#define COLUMNS "{{.ID}}\t{{.Image}}\t{{.Command}}\t{{.RunningFor}}\t{{.Status}}\t{{.Names}}"
#define STATES "created running exited dead paused restarting removing"
#define NEVER "0001-01-01T00:00:00Z"

enum { COMMAND_SHOWN_MOST = 20, FILTER_MOST = 4096 };

bool container_has_id(const struct task_row *task, const char *id)
{
	return text_equal(task->name, id) || text_same(task->record.run_id, id);
}

static bool is(const struct task_row *task, const char *state)
{
	return text_equal(container_state(task), state);
}

/* Filters */

/* Returns -1 for a pattern that is none. */
static int search(const char *pattern, const char *text)
{
	regex_t compiled;

	if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) != 0)
		return -1;

	int found = regexec(&compiled, text, 0, NULL, 0) == 0;

	regfree(&compiled);
	return found;
}

/* Docker's names start with a slash, and scripts match them either way. */
static bool has_name(const struct task_row *task, const char *pattern)
{
	return search(pattern, task->name) > 0 ||
	       search(pattern, pool_format("/%s", task->name)) > 0;
}

static bool has_label(const struct task_row *task, const char *label)
{
	size_t length = strcspn(label, "=");
	const char *value = json_get_text(task->record.labels, pool_slice(label, length));

	return value && (!label[length] || text_equal(value, label + length + 1));
}

static bool has_image(const struct task_row *task, const char *image)
{
	const char *own = task->record.image ?: "";

	return text_equal(own, image) || text_equal(own, pool_format("%s:latest", image)) ||
	       text_equal(pool_format("%s:latest", own), image);
}

static const struct kind {
	const char *key;
	bool (*matches)(const struct task_row *task, const char *value);
	bool needs_all;
} kinds[] = {
	{ "ancestor", has_image }, { "id", container_has_id }, { "label", has_label, true },
	{ "name", has_name },	   { "status", is },
};

static const char *value_for(const char *filter, const char *key)
{
	return text_after(filter, pool_format("%s=", key));
}

static int check(const char *filter, struct error *err)
{
	const char *pattern = value_for(filter, "name");
	const char *state = value_for(filter, "status");
	strings keys = { 0 };

	if (strlen(filter) > FILTER_MOST)
		return fail(err, "a filter can have at most %d bytes", FILTER_MOST);
	if (pattern && search(pattern, "") < 0)
		return fail(err, "write a POSIX extended regular expression");
	if (state && !name_matches(state, STATES))
		return fail(err, "write created, running, exited or dead");
	for (size_t i = 0; i < COUNT(kinds); i++) {
		if (value_for(filter, kinds[i].key))
			return 0;
		APPEND(keys, kinds[i].key);
	}
	return fail(err, "write KEY=VALUE, with one of the keys %s", text_join(keys, ", "));
}

int filters_check(strings filters, struct error *err)
{
	FOR_EACH (filter, filters)
		if (check(*filter, err) < 0)
			return fail_within(err, "--filter '%.200s'", *filter);
	return 0;
}

static bool matches_kind(const struct kind *kind, strings filters, const struct task_row *task)
{
	size_t given = 0;
	size_t met = 0;

	FOR_EACH (filter, filters) {
		const char *value = value_for(*filter, kind->key);

		given += value != NULL;
		met += value && kind->matches(task, value);
	}
	return met == given || (met && !kind->needs_all);
}

bool filters_match(strings filters, const struct task_row *task)
{
	for (size_t i = 0; i < COUNT(kinds); i++)
		if (!matches_kind(&kinds[i], filters, task))
			return false;
	return true;
}

/* Output */

static const char *time_since(const char *stamp)
{
	int64_t then = 0;
	int64_t age = stamp && clock_from_stamp(stamp, &then) ? clock_calendar() - then : 0;

	if (age >= DAYS(2))
		return text_counted(age / DAYS(1), "day");
	if (age >= HOURS(1))
		return text_counted(age / HOURS(1), "hour");
	if (age >= MINUTES(1))
		return text_counted(age / MINUTES(1), "minute");
	return age >= SECONDS(1) ? text_counted(age / SECONDS(1), "second") : "Less than a second";
}

static const char *status_of(const struct task_row *task)
{
	if (is(task, "running") || is(task, "paused"))
		return pool_format("Up %s%s", time_since(task->record.started),
				   is(task, "paused") ? " (Paused)" : "");
	if (is(task, "exited") || is(task, "restarting"))
		return pool_format("%s (%d) %s ago", is(task, "exited") ? "Exited" : "Restarting",
				   container_exit_code(task), time_since(task->record.finished));
	return is(task, "dead") ? "Dead" : "Created";
}

static json_t *row_of(const struct task_row *task, bool untruncated)
{
	const struct task_record *record = &task->record;
	const char *command = text_join(record->command, " ");
	strings labels = { 0 };

	FOR_EACH_MEMBER (key, value, record->labels)
		APPEND(labels, pool_format("%s=%s", key, json_string_value(value) ?: ""));
	if (!untruncated && strlen(command) > COMMAND_SHOWN_MOST)
		command = pool_format("%.*s...", COMMAND_SHOWN_MOST - 3, command);
	return json_pack(
		"{so so ss so ss ss ss ss ss so}", "ID", json_text(task->name), "Names",
		json_text(task->name), "Image", record->image ?: "", "Command",
		json_text(pool_format("\"%s\"", command)), "CreatedAt", record->created ?: "",
		"RunningFor", pool_format("%s ago", time_since(record->created)), "State",
		container_state(task), "Status", status_of(task), "Labels", text_join(labels, ","),
		"Label", json_incref(record->labels) ?: json_object());
}

static int newest_first(const void *left, const void *right)
{
	return strcmp(((const struct task_row *)right)->record.created ?: "",
		      ((const struct task_row *)left)->record.created ?: "");
}

bool containers_need_all(const struct docker_request *request)
{
	FOR_EACH (filter, request->filters)
		if (value_for(*filter, "status"))
			return true;
	return request->all || request->latest;
}

static task_rows choose(const struct docker_request *request, task_rows tasks)
{
	bool all = containers_need_all(request);
	task_rows chosen = { 0 };

	FOR_EACH (task, tasks)
		if ((all || container_is_up(task)) && filters_match(request->filters, task))
			APPEND(chosen, *task);
	SORT(chosen, newest_first);
	if (request->latest && chosen.count)
		chosen.count = 1;
	return chosen;
}

int containers_list(const struct docker_request *request, task_rows tasks, struct error *err)
{
	json_auto_t *headings = json_pack(
		"{ss ss ss ss ss ss ss ss ss ss}", "ID", "CONTAINER ID", "Names", "NAMES", "Image",
		"IMAGE", "Command", "COMMAND", "CreatedAt", "CREATED AT", "RunningFor", "CREATED",
		"State", "STATE", "Status", "STATUS", "Labels", "LABELS", "Label", "LABEL");
	json_auto_t *rows = json_array();

	TRY(filters_check(request->filters, err));

	FOR_EACH (task, choose(request, tasks))
		json_array_append_new(rows, row_of(task, request->untruncated));
	return template_print_list(request->quiet ? "{{.ID}}" : request->format, COLUMNS, headings,
				   rows, err);
}

static json_t *state_of(const struct task_row *task)
{
	const struct task_record *record = &task->record;

	return json_pack("{ss sb sb sb sb sb si si ss ss ss}", "Status", container_state(task),
			 "Running", container_is_up(task), "Paused", is(task, "paused"),
			 "Restarting", is(task, "restarting"), "OOMKilled",
			 record->cause == CAUSE_OUT_OF_MEMORY, "Dead", is(task, "dead"), "Pid",
			 task->is_locked ? record->supervisor.pid : 0, "ExitCode",
			 container_exit_code(task), "Error", record->error ?: "", "StartedAt",
			 record->started ?: NEVER, "FinishedAt", record->finished ?: NEVER);
}

static json_t *details_of(const struct task_row *task)
{
	const struct task_record *record = &task->record;

	return json_pack("{ss ss ss so s{ss so? so sb} so}", "Id", task->name, "Name",
			 pool_format("/%s", task->name), "Created", record->created ?: "", "State",
			 state_of(task), "Config", "Image", record->image ?: "", "Cmd",
			 record->command.count ? json_texts(record->command.items) : NULL, "Labels",
			 json_incref(record->labels) ?: json_object(), "Tty", record->tty, "Cordon",
			 listing_details(task));
}

int containers_inspect(const struct docker_request *request, task_rows tasks, struct error *err)
{
	json_auto_t *all = json_array();

	FOR_EACH (task, tasks)
		json_array_append_new(all, details_of(task));
	return template_print_details(request->format, all, err);
}
