/* docker events: the audit log's records of containers (task/containers/container_event.h), as they
 * come. */
#include "cli/docker/container.h"

#include "base/text.h"
#include "task/audit/tail.h"
#include "task/containers/container_event.h"

#include <poll.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#define FOLLOW_PAUSE 50
/* A shell that has become this program may be much older than the command. */
#define START_MOST SECONDS(30)
/* A record has its time before its writer waits for the log's lock. */
#define DISORDER_MOST MINUTES(2)

struct watch {
	const struct docker_request *request;
	int64_t since, until;
};

static int take_time(const char *flag, const char *text, int64_t *time, struct error *err)
{
	if (!text || !text[0] || docker_take_time(text, time, err) == 0)
		return 0;
	return fail_within(err, "--%s", flag);
}

/* A client starts `events` and `run` side by side, and must not miss what comes while we load. */
static int64_t own_start(void)
{
	struct process_id self = { 0 };
	struct timespec up = { 0 };
	int64_t now = clock_calendar();

	process_identify(getpid(), &self, IGNORED);
	clock_gettime(CLOCK_BOOTTIME, &up);

	int64_t age = SECONDS(up.tv_sec) + up.tv_nsec / 1000000 -
		      SECONDS(self.started) / sysconf(_SC_CLK_TCK);

	return now - MIN(MAX(age, 0), START_MOST) - 1;
}

static int64_t time_of(const json_t *record)
{
	int64_t time = 0;

	clock_from_stamp(json_peek_text(record, "ts"), &time);
	return time;
}

static json_t *event_of(const json_t *record)
{
	json_t *attributes = container_labels(json_object_get(record, "labels"),
					      json_get_text(record, "image_digest"));
	const char *action = json_peek_text(record, "action");
	const char *name = json_peek_text(record, "task");
	const char *image = json_peek_text(record, "image");
	json_int_t time = MIN(MAX(time_of(record), 0), INT64_MAX / 1000000);

	json_object_update_new(attributes, json_pack("{ss ss}", "image", image, "name", name));
	if (json_object_get(record, "status"))
		json_object_set_new(attributes, "exitCode",
				    json_sprintf("%lld", json_get_number(record, "status", 0)));
	if (json_object_get(record, "signal"))
		json_object_set_new(attributes, "signal",
				    json_sprintf("%lld", json_get_number(record, "signal", 0)));
	return json_pack("{ss ss ss ss ss s{ss so} ss sI sI}", "status", action, "id", name, "from",
			 image, "Type", "container", "Action", action, "Actor", "ID", name,
			 "Attributes", attributes, "scope", "local", "time", time / SECONDS(1),
			 "timeNano", time * 1000000);
}

static bool is_action(const void *record, const char *action)
{
	return text_equal(json_peek_text(record, "action"), action);
}

static bool is_of_container(const void *record, const char *id)
{
	return audit_record_matches(record, INT64_MIN, INT64_MAX, id);
}

/* A name with no tag stands for all of its tags. */
static bool is_of_image(const void *record, const char *image)
{
	const char *own = json_peek_text(record, "image");

	return image_is_meant(image, own, json_get_text(record, "image_digest")) ||
	       (text_after(own, pool_format("%s:", image)) && !strchr(own + strlen(image), '/'));
}

static bool has_label(const void *record, const char *label)
{
	json_auto_t *event = event_of(record);

	return labels_have(json_object_get(json_object_get(event, "Actor"), "Attributes"), label);
}

static bool is_of_type(const void *record, const char *type)
{
	(void)record;
	return text_equal(type, "container");
}

/* clang-format off */
static const struct criterion criteria[] = {
	{ "container", is_of_container },
	{ "event", is_action },
	{ "image", is_of_image },
	{ "label", has_label, .needs_all = true },
	{ "type", is_of_type },
	{ 0 },
};
/* clang-format on */

static const char *local_time(int64_t time)
{
	struct tm parts = { 0 };
	char text[64] = "";

	localtime_r(&(time_t){ time / SECONDS(1) }, &parts);
	strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", &parts);

	long minutes = labs(parts.tm_gmtoff) / 60;

	return pool_format("%s.%03d000000%s", text, (int)(time % SECONDS(1)),
			   minutes ? pool_format("%c%02ld:%02ld", parts.tm_gmtoff < 0 ? '-' : '+',
						 minutes / 60, minutes % 60)
				   : "Z");
}

#define USUAL_FORMAT                                                               \
	"{{.Type}} {{.Action}} {{.Actor.ID}} ({{$comma := \"\"}}"                  \
	"{{range $key, $value := .Actor.Attributes}}{{$comma}}{{$key}}={{$value}}" \
	"{{$comma = \", \"}}{{end}})"

static int print_event(const struct watch *watch, const json_t *record, struct error *err)
{
	POOL_SCOPE;
	const char *format = watch->request->format;
	const char *line;

	if (!audit_record_matches(record, watch->since, watch->until, NULL) ||
	    !criteria_match(criteria, watch->request->filters, record))
		return 0;

	json_auto_t *event = event_of(record);

	TRY(template_fill(format[0] ? format : USUAL_FORMAT, event, &line, err));
	if (!format[0])
		printf("%s ", local_time(time_of(record)));
	puts(line);
	return 0;
}

static int print_events(const struct watch *watch, struct audit_reader *reader, struct error *err)
{
	int more;

	while ((more = audit_reader_next(reader, err)) > 0) {
		json_auto_t *record = audit_reader_record(reader, CONTAINER_EVENT);

		if (record)
			TRY(print_event(watch, record, err));
	}
	return more;
}

/* Whether the line that starts there is from well before `since`. */
static bool is_long_past(int fd, off_t line, int64_t since)
{
	char start[sizeof "{\"ts\":\"2025-03-31T12:00:00.000Z"] = "";
	int64_t time;

	return pread(fd, start, sizeof start - 1, line) > 0 && text_after(start, "{\"ts\":\"") &&
	       clock_from_stamp(text_after(start, "{\"ts\":\""), &time) &&
	       time + DISORDER_MOST < since;
}

/* A log can be gigabytes long, and most callers want only its end. */
static void skip_the_past(struct audit_file *file, int64_t since)
{
	for (off_t back = 4096; back < file->size && !file->start; back *= 2) {
		off_t line = audit_whole_size(file->fd, file->size - back);

		if (line > 0 && is_long_past(file->fd, line, since))
			file->start = line;
	}
}

/* With no events to ask for, poll() returns early only if the reader has gone. */
static bool pause_unless_unheard(void)
{
	return poll(&(struct pollfd){ .fd = STDOUT_FILENO }, 1, FOLLOW_PAUSE) <= 0;
}

static int follow(const struct watch *watch, struct error *err)
{
	autoclosereader struct audit_reader reader = { 0 };
	struct audit_tail tail;
	struct state state;

	TRY(state_open(&state, err));
	TRY(audit_reader_open(&state, &reader, err));
	TRY(audit_tail_begin(&reader, &tail, err));
	FOR_EACH (file, reader.files)
		skip_the_past(file, watch->since);
	TRY(print_events(watch, &reader, err));
	while (fflush(stdout) == 0) {
		bool is_over = clock_calendar() >= watch->until;
		int more = audit_tail_extend(&state, &tail, &reader, err);

		TRY(more);
		TRY(print_events(watch, &reader, err));
		if (!more && (is_over || !pause_unless_unheard()))
			break;
	}
	return 0;
}

static int show_events(struct docker_request *request, struct error *err)
{
	struct watch watch = { .request = request, .since = own_start(), .until = INT64_MAX };
	json_auto_t *sample = event_of(NULL);

	TRY(criteria_check(criteria, request->filters, err));
	TRY(template_check(request->format, sample, err));
	TRY(take_time("until", request->until, &watch.until, err));
	/* As in Docker, an end alone asks for the past too, and the end itself is included. */
	if (watch.until < INT64_MAX) {
		watch.since = 0;
		watch.until++;
	}
	TRY(take_time("since", request->since, &watch.since, err));
	return follow(&watch, err);
}

/* clang-format off */
static const struct docker_flag events_flags[] = {
	{ "filter", 'f', "KEY=VALUE", flag_add_text, REQUEST_FIELD(filters) },
	{ "format", 0, "TEMPLATE", flag_set_text, REQUEST_FIELD(format) },
	{ "since", 0, "TIME", flag_set_text, REQUEST_FIELD(since) },
	{ "until", 0, "TIME", flag_set_text, REQUEST_FIELD(until) },
	{ 0 },
};

const struct docker_command docker_event_commands[] = {
	{ "events,system events", "", "audit --follow", events_flags, .carry_out = show_events },
	{ 0 },
};
/* clang-format on */
