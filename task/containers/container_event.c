#include "task/containers/container_event.h"

#include "base/say.h"
#include "task/audit/audit.h"

/* It tells of what has happened already, so a log that cannot be written stops nothing. */
void container_event(const struct task *task, const char *action, json_t *fields)
{
	const struct task_record *record = &task->record;
	json_auto_t *more = fields;
	struct error err;

	if (!record->container)
		return;

	json_t *all = json_pack("{ss ss ss* ss* sO*}", "task", task->name, "action", action,
				"image", record->image, "image_digest", record->image_digest,
				"labels", record->labels);

	json_object_update(all, more);
	if (audit(task->state, CONTAINER_EVENT, record->run_id, all, &err) < 0)
		complain_of(&err);
}

void container_event_of_end(const struct task *task)
{
	if (task->record.cause == CAUSE_OUT_OF_MEMORY)
		container_event(task, "oom", NULL);
	container_event(task, "die", json_pack("{si}", "status", task->record.status));
}
