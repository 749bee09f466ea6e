/* The list that `docker ps` prints. */
#include "cli/docker/container.h"
#include "task/work/holder.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/docker/template/template.h"

#include <time.h>

#define COLUMNS \
	"{{.ID}}\t{{.Image}}\t{{.Command}}\t{{.RunningFor}}\t{{.Status}}\t{{.Ports}}\t{{.Names}}"

enum { COMMAND_SHOWN_MOST = 20, MOUNT_SHOWN_MOST = 15 };

static const char *time_since(const char *stamp)
{
	int64_t then = 0;
	int64_t age = stamp && clock_from_stamp(stamp, &then) ? clock_calendar() - then : 0;
	int64_t hours = (age + MINUTES(30)) / HOURS(1);

	if (age < MINUTES(1))
		return age < SECONDS(1) ? "Less than a second"
					: text_counted(age / SECONDS(1), "second");
	if (age < HOURS(1))
		return age < MINUTES(2) ? "About a minute"
					: text_counted(age / MINUTES(1), "minute");
	if (hours < 48)
		return hours == 1 ? "About an hour" : text_counted(hours, "hour");

	int64_t days = hours / 24;

	return days < 14    ? text_counted(days, "day")
	       : days < 60  ? text_counted(days / 7, "week")
	       : days < 730 ? text_counted(days / 30, "month")
			    : text_counted(days / 365, "year");
}

static const char *local_time(const char *stamp)
{
	int64_t then = 0;
	char text[64] = "";
	struct tm parts;

	if (stamp && clock_from_stamp(stamp, &then) &&
	    localtime_r(&(time_t){ then / SECONDS(1) }, &parts))
		strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S %z %Z", &parts);
	return pool_copy(text);
}

static const char *status_of(const struct task_row *task)
{
	bool is_restarting = container_is(task, "restarting");

	if (is_restarting || container_is(task, "exited"))
		return pool_format("%s (%d) %s ago", is_restarting ? "Restarting" : "Exited",
				   container_exit_code(task), time_since(task->record.finished));
	if (container_is_up(task))
		return pool_format("Up %s%s", time_since(task->record.started),
				   container_is(task, "paused") ? " (Paused)" : "");
	return container_is(task, "dead") ? "Dead" : "Created";
}

static const char *shortened(const char *text, size_t most, bool untruncated)
{
	size_t kept = most - strlen("...");

	if (untruncated || strlen(text) <= most)
		return text;
	while (kept && ((uint8_t)text[kept] & 0xc0) == 0x80)
		kept--;
	return pool_format("%.*s...", (int)kept, text);
}

static const char *ports_of(const struct task_row *task)
{
	strings exposed = { 0 };
	strings published = { 0 };

	FOR_EACH (port, container_ports_open(task))
		if (port->address)
			APPEND(published, pool_format("%s->%u/tcp", container_port_address(port),
						      port->inner));
		else
			APPEND(exposed, pool_format("%u/tcp", port->inner));
	strings_extend(&exposed, published.items);
	return text_join(exposed, ", ");
}

/* It is counted only if it is asked for, and Docker shows 0B otherwise. */
static const char *size_of(const struct task_row *task, const struct docker_request *request)
{
	int64_t with_image;

	if (!request->with_size && !strstr(request->format, ".Size"))
		return "0B";

	const char *written = docker_size(container_size(task, &with_image));

	return pool_format("%s (virtual %s)", written, docker_size(with_image));
}

static json_t *row_of(const struct task_row *task, const struct docker_request *request)
{
	const struct task_record *record = &task->record;
	const char *command = shortened(text_join(record->command, " "), COMMAND_SHOWN_MOST,
					request->untruncated);
	json_auto_t *labels = container_labels(record->labels, record->image_digest);
	json_auto_t *mounts = container_mounts(task);
	strings pairs = { 0 };
	strings sources = { 0 };
	size_t volumes = 0;

	FOR_EACH_MEMBER (key, value, labels)
		APPEND(pairs, pool_format("%s=%s", key, json_string_value(value) ?: ""));
	strings_sort_unique(&pairs);
	FOR_EACH_ELEMENT (mount, mounts) {
		const char *name = json_get_text(mount, "Name");

		volumes += name != NULL;
		APPEND(sources, shortened(name ?: json_peek_text(mount, "Source"), MOUNT_SHOWN_MOST,
					  request->untruncated));
	}
	/* clang-format off */
	return json_pack("{so ss so so sO so ss so so ss ss ss ss ss ss}",
		"Command", json_text(text_go_quoted(command)),
		"CreatedAt", local_time(record->created),
		"ID", json_text(task->name),
		"Image", json_text(record->image ?: ""),
		"Label", labels,
		"Labels", json_text(text_join(pairs, ",")),
		"LocalVolumes", pool_format("%zu", volumes),
		"Mounts", json_text(text_join(sources, ",")),
		"Names", json_text(task->name),
		"Networks", container_network(task),
		"Ports", ports_of(task),
		"RunningFor", pool_format("%s ago", time_since(record->created)),
		"Size", size_of(task, request),
		"State", container_state(task),
		"Status", status_of(task));
	/* clang-format on */
}

static json_t *headings(void)
{
	return json_pack("{ss ss ss ss ss ss ss ss ss ss ss ss ss ss ss}", "Command", "COMMAND",
			 "CreatedAt", "CREATED AT", "ID", "CONTAINER ID", "Image", "IMAGE", "Label",
			 "LABEL", "Labels", "LABELS", "LocalVolumes", "LOCAL VOLUMES", "Mounts",
			 "MOUNTS", "Names", "NAMES", "Networks", "NETWORKS", "Ports", "PORTS",
			 "RunningFor", "CREATED", "Size", "SIZE", "State", "STATE", "Status",
			 "STATUS");
}

static int newest_first(const void *left, const void *right)
{
	return strcmp(((const struct task_row *)right)->record.created ?: "",
		      ((const struct task_row *)left)->record.created ?: "");
}

/* How many of the newest are asked for; 0 for no limit. */
static int read_limit(const struct docker_request *request, uint64_t *limit, struct error *err)
{
	*limit = request->latest;
	if (!request->last || text_equal(request->last, "-1") ||
	    text_to_number(request->last, INT32_MAX, limit))
		return 0;
	return fail(err, "--last: write a number of containers");
}

static bool shows_all(const struct docker_request *request)
{
	uint64_t limit;

	return request->all || filters_values(request->filters, "status").count ||
	       (read_limit(request, &limit, IGNORED) == 0 && limit);
}

bool containers_need_all(const struct docker_request *request)
{
	return shows_all(request) || filters_values(request->filters, "before").count ||
	       filters_values(request->filters, "since").count;
}

/* Sets `place` if that filter is given. */
static int find_bound(strings filters, const char *key, task_rows tasks, ptrdiff_t *place,
		      struct error *err)
{
	FOR_EACH (id, filters_values(filters, key)) {
		size_t at = 0;

		while (at < tasks.count && !container_has_id(&tasks.items[at], *id))
			at++;
		if (at == tasks.count)
			return fail(err, "--filter %s: No such container: %.200s", key, *id);
		*place = (ptrdiff_t)at;
	}
	return 0;
}

int containers_list(const struct docker_request *request, task_rows tasks, struct error *err)
{
	json_auto_t *heading = headings();
	json_auto_t *rows = json_array();
	ptrdiff_t before = -1;
	ptrdiff_t since = (ptrdiff_t)tasks.count;
	bool all = shows_all(request);
	uint64_t limit;

	TRY(filters_check(request->filters, err));
	TRY(read_limit(request, &limit, err));
	SORT(tasks, newest_first);
	TRY(find_bound(request->filters, "before", tasks, &before, err));
	TRY(find_bound(request->filters, "since", tasks, &since, err));
	for (ptrdiff_t i = before + 1; i < since && (!limit || json_array_size(rows) < limit);
	     i++) {
		const struct task_row *task = &tasks.items[i];
		POOL_SCOPE;

		/* Or `docker rm $(docker ps -aq)` would fail on it. */
		if (task_is_holder(&task->record))
			continue;
		if ((all || container_is_up(task)) && filters_match(request->filters, task))
			json_array_append_new(rows, request->quiet
							    ? json_pack("{ss}", "ID", task->name)
							    : row_of(task, request));
	}
	return template_print_list(request->quiet ? "{{.ID}}" : request->format,
				   request->with_size ? COLUMNS "\t{{.Size}}" : COLUMNS, heading,
				   rows, err);
}
