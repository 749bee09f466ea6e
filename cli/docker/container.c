#include "cli/docker/container.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/meter.h"
#include "common/string_list.h"
#include "policy/plan/image_root.h"
#include "store/images/digest.h"
#include "store/images/store.h"

bool container_has_id(const struct task_row *task, const char *id)
{
	return text_equal(task->name, id) || text_same(task->record.run_id, id);
}

int container_find(const struct state *state, const char *id, task_rows *rows, struct error *err)
{
	autoclosetask struct task task = TASK_CLOSED;

	if (task_find(state, id, &task, err) == 0) {
		listing_add(rows, &task);
		return 0;
	}
	/* Clients take those words for proof that it is gone. */
	if (err->code && err->code != ENOENT)
		return -1;
	error_set(err, STATUS_FAILED, 0, "No such container: %.200s", id);
	err->code = ENOENT;
	return -1;
}

bool container_is(const struct task_row *task, const char *status)
{
	return text_equal(container_state(task), status);
}

strings container_settings(const struct task_row *task, const char *option)
{
	const struct task_record *record = &task->record;
	strings lines = record->policy.count ? record->policy
					     : json_get_texts(record->container, "Options");

	return strings_behind(lines, pool_format("%s = ", option));
}

const char *container_setting(const struct task_row *task, const char *option)
{
	strings values = container_settings(task, option);

	return values.count ? values.items[values.count - 1] : NULL;
}

const char *container_network(const struct task_row *task)
{
	return text_same(container_setting(task, "network"), "none") ? "none" : "bridge";
}

static json_t *image_record(const char *digest)
{
	if (!digest || !digest_is_valid(digest))
		return NULL;

	autoclose int folder = open(path_join(state_location(), store_image_path(digest)),
				    O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return folder < 0 ? NULL : store_read_record(folder);
}

struct image container_image(const char *digest)
{
	json_auto_t *record = image_record(digest);

	return image_from_record(record);
}

json_t *container_labels(const json_t *own, const char *digest)
{
	json_auto_t *of_image = labels_as_json(container_image(digest).labels);
	json_t *labels = json_object();

	json_object_update(labels, of_image);
	json_object_update(labels, (json_t *)own);
	return labels;
}

int64_t container_size(const struct task_row *task, int64_t *with_image)
{
	json_auto_t *image = image_record(task->record.image_digest);
	autoclose int changes = open_directory(AT_FDCWD, image_root_changes(task->folder));
	autoendmeter struct meter meter = { 0 };
	int64_t written = changes < 0 ? 0 : meter_add(&meter, changes, "upper");

	*with_image = written + json_get_number(image, "bytes", 0);
	return written;
}
