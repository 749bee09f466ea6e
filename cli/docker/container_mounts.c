/* A container's mounts: those of Docker's line, and what cordon's own options have added. */
#include "cli/docker/container.h"

#include "base/path.h"
#include "base/text.h"
#include "common/pair.h"

static const struct {
	const char *option;
	bool is_writable;
	bool is_pair; /* and not SOURCE:DEST */
} grants[] = {
	{ .option = "ro" },
	{ .option = "rw", .is_writable = true },
	{ .option = "socket", .is_writable = true },
	{ .option = "ro-bind", .is_pair = true },
	{ .option = "bind", .is_writable = true, .is_pair = true },
};

static bool split(const char *value, bool is_pair, struct pair *paths)
{
	const char *colon = strrchr(value, ':');

	if (is_pair)
		return pair_parse(value, paths, IGNORED) == 0;
	if (colon)
		*paths = (struct pair){ pool_slice(value, (size_t)(colon - value)), colon + 1 };
	return colon != NULL;
}

/* The one at that destination, which is added if there is none. */
static json_t *mount_at(json_t *mounts, struct pair paths, bool is_writable)
{
	FOR_EACH_ELEMENT (mount, mounts)
		if (text_equal(path_tidy(json_peek_text(mount, "Destination"), "/"), paths.second))
			return mount;
	json_array_append_new(mounts, json_pack("{ss so so sb}", "Type", "bind", "Source",
						json_text(paths.first), "Destination",
						json_text(paths.second), "RW", is_writable));
	return json_array_get(mounts, json_array_size(mounts) - 1);
}

/* Unless the task is in place, a path of its workspace shows the same path of its worktree. */
static void add_work(const struct task_row *task, struct pair paths, json_t *mounts)
{
	const char *top = task->record.workspace;
	json_t *mount = mount_at(mounts, paths, true);

	if (top && !task->is_in_place && path_within(paths.first, top))
		json_object_set_new(mount, "Source",
				    json_text(pool_format("%s/" TASK_WORKTREE "%s", task->folder,
							  paths.first + strlen(top))));
}

/* With all of Docker's fields, in its order. */
static json_t *complete(const json_t *mount)
{
	bool is_bind = text_equal(json_peek_text(mount, "Type"), "bind");
	bool is_writable = json_get_flag(mount, "RW");
	const char *name = json_get_text(mount, "Name");

	return json_pack("{ss ss* ss ss ss* ss sb ss}", "Type", json_peek_text(mount, "Type"),
			 "Name", name, "Source", json_peek_text(mount, "Source"), "Destination",
			 json_peek_text(mount, "Destination"), "Driver", name ? "local" : NULL,
			 "Mode", is_writable ? json_peek_text(mount, "Mode") : "ro", "RW",
			 is_writable, "Propagation", is_bind ? "rprivate" : "");
}

json_t *container_mounts(const struct task_row *task)
{
	const struct task_record *record = &task->record;
	const json_t *asked = json_object_get(record->container, "Mounts");
	json_auto_t *mounts = json_is_array(asked) ? json_deep_copy(asked) : json_array();
	json_t *shown = json_array();
	struct pair paths;

	if (record->workspace && !record->container)
		add_work(task, (struct pair){ record->workspace, record->workspace }, mounts);
	FOR_EACH (value, container_settings(task, "mirror"))
		if (split(*value, false, &paths))
			add_work(task, paths, mounts);
	for (size_t i = 0; i < COUNT(grants); i++)
		FOR_EACH (value, container_settings(task, grants[i].option))
			if (split(*value, grants[i].is_pair, &paths))
				mount_at(mounts, paths, grants[i].is_writable);
	FOR_EACH_ELEMENT (mount, mounts)
		json_array_append_new(shown, complete(mount));
	return shown;
}
