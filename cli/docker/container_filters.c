/* The filters of `docker ps`. */
#include "cli/docker/container.h"

#include "base/text.h"
#include "common/patterns.h"
#include "common/string_list.h"

#define STATES "created running paused exited dead restarting removing"

strings filters_values(strings filters, const char *key)
{
	return strings_behind(filters, pool_format("%s=", key));
}

bool labels_have(const json_t *labels, const char *label)
{
	size_t length = strcspn(label, "=");
	const char *value = json_get_text(labels, pool_slice(label, length));

	return value && (!label[length] || text_equal(value, label + length + 1));
}

bool image_is_meant(const char *image, const char *reference, const char *digest)
{
	enum { SHORT_ID = 12 };
	const char *digits = text_after(image, "sha256:") ?: image;
	const char *own = reference ?: "";

	return text_equal(own, image) || text_equal(own, pool_format("%s:latest", image)) ||
	       text_equal(pool_format("%s:latest", own), image) ||
	       (digest && strlen(digits) >= SHORT_ID &&
		text_after(digest, pool_format("sha256:%s", digits)));
}

static int check_name(const char *pattern, struct error *err)
{
	return pattern_search(pattern, "") < 0
		       ? fail(err, "write a POSIX extended regular expression")
		       : 0;
}

/* Docker's names start with a slash, and scripts match them either way. */
static bool has_name(const void *subject, const char *pattern)
{
	const struct task_row *task = subject;

	return pattern_search(pattern, task->name) > 0 ||
	       pattern_search(pattern, pool_format("/%s", task->name)) > 0;
}

static bool has_id(const void *task, const char *id)
{
	return container_has_id(task, id);
}

static bool has_label(const void *subject, const char *label)
{
	const struct task_row *task = subject;
	json_auto_t *labels = container_labels(task->record.labels, task->record.image_digest);

	return labels_have(labels, label);
}

static bool has_image(const void *subject, const char *image)
{
	const struct task_row *task = subject;

	return image_is_meant(image, task->record.image, task->record.image_digest);
}

static int check_status(const char *status, struct error *err)
{
	return name_matches(status, STATES)
		       ? 0
		       : fail(err, "write created, running, paused, restarting, exited or dead");
}

static bool has_status(const void *task, const char *status)
{
	return container_is(task, status);
}

static int check_health(const char *health, struct error *err)
{
	return name_matches(health, "starting healthy unhealthy none")
		       ? 0
		       : fail(err, "write starting, healthy, unhealthy or none");
}

/* No health check is ever run. */
static bool has_health(const void *task, const char *health)
{
	(void)task;
	return text_equal(health, "none");
}

static int check_code(const char *code, struct error *err)
{
	return text_to_number(code, INT32_MAX, &(uint64_t){ 0 })
		       ? 0
		       : fail(err, "write an exit status");
}

static bool has_exited(const void *task, const char *code)
{
	return (container_is(task, "exited") || container_is(task, "dead")) &&
	       container_exit_code(task) == strtol(code, NULL, 10);
}

static bool has_volume(const void *task, const char *volume)
{
	json_auto_t *mounts = container_mounts(task);

	FOR_EACH_ELEMENT (mount, mounts)
		if (text_equal(json_get_text(mount, "Name") ?: json_peek_text(mount, "Source"),
			       volume) ||
		    text_equal(json_peek_text(mount, "Destination"), volume))
			return true;
	return false;
}

static bool has_network(const void *task, const char *network)
{
	return text_equal(container_network(task), network);
}

/* PORT or FIRST-LAST, and maybe /PROTOCOL. */
static bool read_ports(const char *text, uint64_t *first, uint64_t *last)
{
	const char *range = pool_slice(text, strcspn(text, "/"));
	const char *dash = strchr(range, '-');

	return text_to_number(pool_slice(range, strcspn(range, "-")), UINT16_MAX, first) &&
	       text_to_number(dash ? dash + 1 : range, UINT16_MAX, last);
}

static int check_ports(const char *ports, struct error *err)
{
	return read_ports(ports, &(uint64_t){ 0 }, &(uint64_t){ 0 })
		       ? 0
		       : fail(err, "write PORT or FIRST-LAST, as in 8080 or 8000-8080/tcp");
}

static bool is_among(uint16_t port, const char *ports)
{
	uint64_t first;
	uint64_t last;

	return port && read_ports(ports, &first, &last) && first <= port && port <= last &&
	       text_equal(strchr(ports, '/') ?: "/tcp", "/tcp");
}

static bool publishes(const void *task, const char *ports)
{
	FOR_EACH (port, container_ports_open(task))
		if (is_among(port->outer, ports))
			return true;
	return false;
}

static bool exposes(const void *task, const char *ports)
{
	FOR_EACH (port, container_ports_open(task))
		if (is_among(port->inner, ports))
			return true;
	return false;
}

/* containers_list() asks only about that stretch of its list. */
static bool is_in_stretch(const void *task, const char *id)
{
	return !container_has_id(task, id);
}

/* clang-format off */
static const struct criterion criteria[] = {
	{ "ancestor", has_image },
	{ "exited", has_exited, check_code },
	{ "expose", exposes, check_ports },
	{ "health", has_health, check_health },
	{ "id", has_id },
	{ "label", has_label, .needs_all = true },
	{ "name", has_name, check_name },
	{ "network", has_network },
	{ "publish", publishes, check_ports },
	{ "status", has_status, check_status },
	{ "volume", has_volume },
	{ "before", is_in_stretch },
	{ "since", is_in_stretch },
	{ 0 },
};
/* clang-format on */

int filters_check(strings filters, struct error *err)
{
	return criteria_check(criteria, filters, err);
}

bool filters_match(strings filters, const struct task_row *task)
{
	return criteria_match(criteria, filters, task);
}
