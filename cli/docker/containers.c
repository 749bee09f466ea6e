#include "cli/docker/containers.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/docker/container.h"
#include "cli/docker/filters.h"
#include "cli/docker/template.h"

#include <stdlib.h>

#define COLUMNS "{{.ID}}\t{{.Image}}\t{{.Command}}\t{{.RunningFor}}\t{{.Status}}\t{{.Names}}"
#define NEVER "0001-01-01T00:00:00Z"

enum { COMMAND_SHOWN_MOST = 20 };

struct choice {
	const char *created;
	const json_t *task;
};

typedef LIST(struct choice) task_list;

static const char *time_since(const char *stamp)
{
	int64_t then = 0;
	int64_t age = clock_from_stamp(stamp, &then) ? clock_calendar() - then : 0;

	if (age >= DAYS(2))
		return text_counted(age / DAYS(1), "day");
	if (age >= HOURS(1))
		return text_counted(age / HOURS(1), "hour");
	if (age >= MINUTES(1))
		return text_counted(age / MINUTES(1), "minute");
	return age >= SECONDS(1) ? text_counted(age / SECONDS(1), "second") : "Less than a second";
}

static const char *ago(const char *stamp)
{
	return pool_format("%s ago", time_since(stamp));
}

/* One whose supervisor was killed has no status, and did not succeed. */
static json_int_t exit_code(const json_t *task)
{
	return json_get_number(task, "status",
			       text_equal(container_state(task), "exited") ? STATUS_FAILED : 0);
}

static const char *status_of(const json_t *task)
{
	const char *state = container_state(task);

	if (text_equal(state, "running"))
		return pool_format("Up %s", time_since(json_peek_text(task, "started")));
	if (text_equal(state, "exited"))
		return pool_format("Exited (%lld) %s", exit_code(task),
				   ago(json_peek_text(task, "finished")));
	return text_equal(state, "dead") ? "Dead" : "Created";
}

static strings command_of(const json_t *task)
{
	strings words = { 0 };
	size_t index;
	json_t *word;

	json_array_foreach (json_object_get(task, "command"), index, word)
		if (json_is_string(word))
			APPEND(words, json_string_value(word));
	return words;
}

static json_t *labels_of(const json_t *task)
{
	json_t *labels = json_object_get(task, "labels");

	return json_is_object(labels) ? json_incref(labels) : json_object();
}

static json_t *row_of(const json_t *task, bool untruncated)
{
	const char *name = json_peek_text(task, "name");
	const char *created = json_peek_text(task, "created");
	const char *command = text_join(command_of(task), " ");
	strings labels = { 0 };
	const char *key;
	json_t *value;

	json_object_foreach (json_object_get(task, "labels"), key, value)
		APPEND(labels, pool_format("%s=%s", key, json_string_value(value) ?: ""));
	if (!untruncated && strlen(command) > COMMAND_SHOWN_MOST)
		command = pool_format("%.*s...", COMMAND_SHOWN_MOST - 3, command);
	return json_pack("{ss ss ss so ss ss ss ss ss so}", "ID", name, "Names", name, "Image",
			 json_peek_text(task, "image"), "Command",
			 json_text(pool_format("\"%s\"", command)), "CreatedAt", created,
			 "RunningFor", ago(created), "State", container_state(task), "Status",
			 status_of(task), "Labels", text_join(labels, ","), "Label",
			 labels_of(task));
}

static int newest_first(const void *left, const void *right)
{
	return strcmp(((const struct choice *)right)->created,
		      ((const struct choice *)left)->created);
}

const json_t *containers_find(const json_t *tasks, const char *id)
{
	size_t index;
	json_t *task;

	json_array_foreach (tasks, index, task)
		if (container_has_id(task, id))
			return task;
	return NULL;
}

bool containers_need_all(const struct docker_request *request)
{
	return request->all || request->latest || filters_have(request->filters, "status");
}

static task_list choose(const struct docker_request *request, const json_t *tasks)
{
	bool all = containers_need_all(request);
	task_list chosen = { 0 };
	size_t index;
	json_t *task;

	json_array_foreach (tasks, index, task)
		if ((all || text_equal(container_state(task), "running")) &&
		    filters_match(request->filters, task))
			APPEND(chosen, (struct choice){ json_peek_text(task, "created"), task });
	if (chosen.items)
		qsort(chosen.items, chosen.count, sizeof *chosen.items, newest_first);
	if (request->latest && chosen.count)
		chosen.count = 1;
	return chosen;
}

int containers_list(const struct docker_request *request, const json_t *tasks, struct error *err)
{
	json_auto_t *headings = json_pack(
		"{ss ss ss ss ss ss ss ss ss ss}", "ID", "CONTAINER ID", "Names", "NAMES", "Image",
		"IMAGE", "Command", "COMMAND", "CreatedAt", "CREATED AT", "RunningFor", "CREATED",
		"State", "STATE", "Status", "STATUS", "Labels", "LABELS", "Label", "LABEL");
	json_auto_t *rows = json_array();

	TRY(filters_check(request->filters, err));

	task_list chosen = choose(request, tasks);

	FOR_EACH (choice, chosen)
		json_array_append_new(rows, row_of(choice->task, request->untruncated));
	return template_print_list(request->quiet ? "{{.ID}}" : request->format, COLUMNS, headings,
				   rows, err);
}

static json_t *state_of(const json_t *task)
{
	const char *state = container_state(task);

	return json_pack("{ss sb sb sb sb sb sI sI ss ss ss}", "Status", state, "Running",
			 text_equal(state, "running"), "Paused", false, "Restarting", false,
			 "OOMKilled", text_equal(json_peek_text(task, "cause"), "out_of_memory"),
			 "Dead", text_equal(state, "dead"), "Pid", json_get_number(task, "pid", 0),
			 "ExitCode", exit_code(task), "Error", json_peek_text(task, "error"),
			 "StartedAt", json_get_text(task, "started") ?: NEVER, "FinishedAt",
			 json_get_text(task, "finished") ?: NEVER);
}

static json_t *details_of(json_t *task)
{
	const char *name = json_peek_text(task, "name");

	return json_pack("{ss ss ss so s{ss so so sb} sO}", "Id", name, "Name",
			 pool_format("/%s", name), "Created", json_peek_text(task, "created"),
			 "State", state_of(task), "Config", "Image", json_peek_text(task, "image"),
			 "Cmd", json_deep_copy(json_object_get(task, "command")) ?: json_null(),
			 "Labels", labels_of(task), "Tty", json_get_flag(task, "tty"), "Cordon",
			 task);
}

int containers_inspect(const struct docker_request *request, const json_t *tasks, struct error *err)
{
	json_auto_t *all = json_array();
	size_t index;
	json_t *item;

	json_array_foreach (tasks, index, item)
		json_array_append_new(all, details_of(item));
	return template_print_details(request->format, all, err);
}
