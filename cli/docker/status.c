#include "cli/docker/status.h"

#include "common/patterns.h"
#include "task/containers/container.h"

#include <signal.h>

const char *container_state(const struct task_row *task)
{
	const struct task_record *record = &task->record;

	if (task->state == STATE_STALE)
		return "dead";
	if (task->state == STATE_RUNNING || task->state == STATE_SAVING)
		return record->paused ? "paused" : "running";
	if (task->state == STATE_STARTING || task->state == STATE_CREATED)
		return record->restarts ? "restarting" : "created";
	return container_is_restarting(record) ? "restarting" : "exited";
}

bool container_is_up(const struct task_row *task)
{
	return name_matches(container_state(task), "running paused restarting");
}

int container_exit_code(const struct task_row *task)
{
	if (task->record.has & HAS_STATUS)
		return task->record.status;
	/* The kernel has killed its processes along with its supervisor. */
	if (task->state == STATE_STALE)
		return STATUS_SIGNAL_BASE + SIGKILL;
	return task->state == STATE_FINISHED || task->state == STATE_UNSAVED ? STATUS_FAILED : 0;
}
