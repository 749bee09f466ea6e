/* docker volume, and what `run` and `rm` ask of other containers' volumes. */
#include "store/volumes.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "cli/docker/stored.h"
#include "common/meter.h"
#include "common/patterns.h"
#include "common/string_list.h"

#define ANONYMOUS_LABEL "com.docker.volume.anonymous="
#define DRIVER "local"

enum { LABEL_MOST = 4096 };

static strings labels_of(const struct volume *volume)
{
	return CONCAT(volume->labels.items,
		      volume->is_anonymous ? ARGUMENTS(ANONYMOUS_LABEL) : NULL);
}

json_t *docker_volume_details(const struct state *state, const char *name, struct error *err)
{
	struct volume volume;

	if (!volume_read(state, name, &volume)) {
		error_set(err, STATUS_FAILED, 0, "get %.300s: no such volume", name);
		err->code = ENOENT;
		return NULL;
	}
	return json_pack("{ss ss so so ss sn ss}", "CreatedAt", volume.created, "Driver", DRIVER,
			 "Labels", labels_as_json(labels_of(&volume)), "Mountpoint",
			 json_text(volume_data(state, name)), "Name", name, "Options", "Scope",
			 "local");
}

static int inspect(struct docker_request *request, struct error *err)
{
	return docker_inspect_each(request, docker_volume_details, err);
}

static int take_label(struct docker_request *request, const char *value, struct error *err)
{
	if (!value[0] || value[0] == '=' || strlen(value) > LABEL_MOST)
		return fail(err, "write KEY or KEY=VALUE, in at most %d bytes", LABEL_MOST);
	return flag_add_text(request, strchr(value, '=') ? value : pool_format("%s=", value), err);
}

static int create(struct docker_request *request, struct error *err)
{
	const char *name =
		request->operands.count ? request->operands.items[0] : request->stored.name;
	bool has_name = name && name[0];
	const struct volume volume = { .name = has_name ? name : volume_random_name(),
				       .labels = request->stored.labels,
				       .is_anonymous = !has_name };
	struct state state;

	if (request->operands.count && request->stored.name)
		return fail(err, "give the name once, with --name or without");
	TRY(state_open(&state, err));
	TRY(volume_provide(&state, &volume, NULL, err));
	puts(volume.name);
	return 0;
}

static int remove_volumes(struct docker_request *request, struct error *err)
{
	struct state state;
	int status = 0;

	TRY(state_open(&state, err));
	FOR_EACH (name, request->operands) {
		if (volume_remove(&state, *name, err) == 0 ||
		    (request->force && err->code == ENOENT)) {
			puts(text_printable(*name));
			continue;
		}
		complain_of(err);
		status = DOCKER_FAILED;
	}
	return status;
}

/* Filters */

struct listed {
	const struct state *state;
	const struct volume *volume;
};

static bool is_dangling(const void *item, const char *value)
{
	const struct listed *listed = item;
	const char *task;

	return (volume_find_user(listed->state, listed->volume->name, &task, IGNORED) == 0) ==
	       criterion_is_true(value);
}

static bool has_driver(const void *item, const char *driver)
{
	(void)item;
	return text_equal(driver, DRIVER);
}

static bool has_label(const void *item, const char *label)
{
	return labels_contain(labels_of(((const struct listed *)item)->volume), label);
}

static bool lacks_label(const void *item, const char *label)
{
	return !has_label(item, label);
}

static bool has_name(const void *item, const char *pattern)
{
	return pattern_search(pattern, ((const struct listed *)item)->volume->name) > 0;
}

/* Docker's other spelling of --all. */
static bool is_within_all(const void *item, const char *value)
{
	return criterion_is_true(value) || ((const struct listed *)item)->volume->is_anonymous;
}

static const struct criterion list_criteria[] = {
	{ "dangling", is_dangling, criterion_check_truth },
	{ "driver", has_driver },
	{ "label", has_label, .needs_all = true },
	{ "name", has_name },
	{ 0 },
};

static const struct criterion prune_criteria[] = {
	{ "all", is_within_all, criterion_check_truth },
	{ "label", has_label, .needs_all = true },
	{ "label!", lacks_label, .needs_all = true },
	{ 0 },
};

static int choose(const struct state *state, const struct criterion *criteria, strings filters,
		  volume_list *chosen, struct error *err)
{
	volume_list all = { 0 };

	TRY(criteria_check(criteria, filters, err));
	TRY(volumes_list(state, &all, err));
	FOR_EACH (volume, all)
		if (criteria_match(criteria, filters, &(struct listed){ state, volume }))
			APPEND(*chosen, *volume);
	return 0;
}

static json_t *row_of(const struct state *state, const struct volume *volume)
{
	strings labels = labels_of(volume);

	return json_pack("{ss ss ss so so so}", "Name", volume->name, "Driver", DRIVER, "Scope",
			 "local", "Mountpoint", json_text(volume_data(state, volume->name)),
			 "Labels", json_text(text_join(labels, ",")), "Label", json_pairs(labels));
}

static int list(struct docker_request *request, struct error *err)
{
	json_auto_t *headings = json_pack("{ss ss ss ss ss ss}", "Name", "VOLUME NAME", "Driver",
					  "DRIVER", "Scope", "SCOPE", "Mountpoint", "MOUNTPOINT",
					  "Labels", "LABELS", "Label", "LABEL");
	json_auto_t *rows = json_array();
	volume_list volumes = { 0 };
	struct state state;

	TRY(state_open(&state, err));
	TRY(choose(&state, list_criteria, request->filters, &volumes, err));
	FOR_EACH (volume, volumes)
		json_array_append_new(rows, row_of(&state, volume));
	return template_print_list(request->quiet && !request->format[0] ? "{{.Name}}"
									 : request->format,
				   "{{.Driver}}\t{{.Name}}", headings, rows, err);
}

static int prune(struct docker_request *request, struct error *err)
{
	autoendmeter struct meter meter = { 0 };
	volume_list volumes = { 0 };
	strings removed = { 0 };
	struct state state;
	int64_t bytes = 0;
	int status = 0;

	FOR_EACH (filter, request->filters)
		request->all |= criterion_is_true(text_after(*filter, "all=") ?: "");
	if (!docker_may_prune(request, request->all
					       ? "all volumes that no container uses"
					       : "the anonymous volumes that no container uses"))
		return 0;
	TRY(state_open(&state, err));
	TRY(choose(&state, prune_criteria, request->filters, &volumes, err));
	FOR_EACH (volume, volumes) {
		if ((!request->all && !volume->is_anonymous) ||
		    !is_dangling(&(struct listed){ &state, volume }, "true"))
			continue;

		int64_t size = meter_add(&meter, AT_FDCWD, volume_data(&state, volume->name));

		if (volume_remove(&state, volume->name, err) == 0) {
			APPEND(removed, volume->name);
			bytes += size;
		} else if (err->code != EBUSY && err->code != ENOENT) {
			complain_of(err);
			status = DOCKER_FAILED;
		}
	}
	if (removed.count)
		printf("Deleted Volumes:\n%s\n\n", text_join(removed, "\n"));
	printf("Total reclaimed space: %s\n", docker_size(bytes));
	return status;
}

/* Containers */

static void add_mounts(struct docker_request *request, const json_t *container, bool may_write)
{
	FOR_EACH_ELEMENT (entry, json_object_get(container, "Mounts")) {
		const char *source = json_get_text(entry, "Source") ?: "";
		struct volume_mount mount;
		bool is_volume = volume_mount_read(entry, &mount);

		if (mounts_have(request, mount.target))
			continue;
		mount.writable &= may_write;
		mount.stays_empty = true;
		if (is_volume)
			APPEND(request->volumes, mount);
		else if (text_equal(json_peek_text(entry, "Type"), "bind") && source[0] == '/')
			APPEND(request->binds, (struct docker_bind){ .source = source,
								     .target = mount.target,
								     .writable = mount.writable });
	}
}

static int inherit(struct docker_request *request, const struct state *state, const char *value,
		   struct error *err)
{
	autoclosetask struct task task = TASK_CLOSED;
	size_t length = strcspn(value, ":");

	if (value[length] && !name_matches(value + length, ":ro :rw"))
		return fail(err, "write CONTAINER, CONTAINER:ro or CONTAINER:rw");
	TRY(task_find(state, pool_slice(value, length), &task, err));
	add_mounts(request, task.record.container, !text_equal(value + length, ":ro"));
	return 0;
}

int volumes_inherit(struct docker_request *request, const json_t *described, struct error *err)
{
	autoclosestate struct state state = { .folder = -1, .tasks = -1 };
	strings donors = request->volumes_from;

	if (!donors.count)
		return 0;
	/* By a later start those may be gone, or their names be others'. */
	if (described) {
		add_mounts(request, described, true);
		return 0;
	}
	TRY(state_open(&state, err));
	/* Of two at one place the later counts, and the container's own mount over both. */
	while (donors.count--)
		if (inherit(request, &state, donors.items[donors.count], err) < 0)
			return fail_within(err, "--volumes-from '%.300s'",
					   donors.items[donors.count]);
	return 0;
}

strings volumes_of_container(const struct state *state, const char *name)
{
	autoclosetask struct task task = TASK_CLOSED;

	return task_find(state, name, &task, IGNORED) < 0 ? (strings){ 0 }
							  : volumes_owned(task.folder);
}

/* clang-format off */
static const struct docker_flag create_flags[] = {
	{ "driver", 'd', "DRIVER", flag_refuse, .usual = DRIVER, .refusal =
	  "the only driver is local; mount other storage on the host, and share it with -v PATH:DEST" },
	{ "label", 0, "KEY[=VALUE]", take_label, REQUEST_FIELD(stored.labels) },
	{ "name", 0, "NAME", flag_set_text, REQUEST_FIELD(stored.name) },
	{ "opt", 'o', "KEY=VALUE", flag_refuse, .refusal =
	  "a volume is a plain folder; use --tmpfs DEST for memory, or -v PATH:DEST for the host's" },
	{ 0 },
};

static const struct docker_flag list_flags[] = {
	{ "filter", 'f', "KEY=VALUE", flag_add_text, REQUEST_FIELD(filters) },
	{ "format", 0, "TEMPLATE", flag_set_text, REQUEST_FIELD(format) },
	{ "quiet", 'q', NULL, flag_set_switch, REQUEST_FIELD(quiet) },
	{ 0 },
};

static const struct docker_flag rm_flags[] = {
	{ "force", 'f', NULL, flag_set_switch, REQUEST_FIELD(force) },
	{ 0 },
};

const struct docker_command docker_volume_commands[] = {
	{ "volume create", "[VOLUME]", NULL, create_flags, 0, 1, .carry_out = create },
	{ "volume ls,volume list", "", NULL, list_flags, .carry_out = list },
	{ "volume inspect", "VOLUME...", NULL, docker_format_flags, 1, MANY, .carry_out = inspect },
	{ "volume rm,volume remove", "VOLUME...", NULL, rm_flags, 1, MANY, .carry_out = remove_volumes },
	{ "volume prune", "", NULL, docker_prune_flags, .carry_out = prune },
	{ 0 },
};
/* clang-format on */
