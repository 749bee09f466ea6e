#include "reaper/staleness.h"

#include "core/clock.h"
#include "core/text.h"

#include <sys/stat.h>

#define RETENTION HOURS(24)
/* A supervisor makes the folder an instant before it can lock the journal in it. */
#define CREATION_ALLOWANCE MINUTES(1)

bool task_is_of_this_realm(const struct task *task)
{
	static const char *here;
	const char *realm = json_get_text(task->facts, "realm");

	if (!here)
		here = process_realm();
	return realm && text_equal(realm, here);
}

struct task_signs task_signs(const struct task *task)
{
	const char *finished = json_get_text(task->facts, "finished");
	int64_t deadline = json_get_number(task->facts, "deadline", NO_DEADLINE);
	struct task_signs signs = {
		.locked = task_is_locked(task),
		.recorded = json_object_get(task->facts, "run_id"),
		.finished = finished,
		.remove = json_get_flag(task->facts, "remove"),
		.work = task_work(task),
		.time_left = deadline != NO_DEADLINE && deadline >= 0 && task_is_of_this_realm(task)
				     ? deadline - clock_now()
				     : NO_DEADLINE,
	};
	struct stat folder;
	int64_t since;

	if (finished && clock_from_stamp(finished, &since))
		signs.age = clock_calendar() - since;
	else if (!signs.recorded && fstat(task->folder, &folder) == 0)
		signs.age = clock_calendar() - SECONDS(folder.st_mtime);
	return signs;
}

enum task_verdict judge_task(const struct task_signs *signs)
{
	if (signs->locked)
		return !signs->finished && signs->time_left < 0 ? TASK_OVERDUE : TASK_HEALTHY;
	if (!signs->recorded)
		return signs->age > CREATION_ALLOWANCE ? TASK_HALF_MADE : TASK_HEALTHY;
	if (!signs->finished)
		return TASK_ORPHANED;
	if (signs->work == WORK_UNSAVED)
		return TASK_UNSAVED;
	if (signs->work == WORK_PARTIAL)
		return TASK_HEALTHY;
	return signs->remove || signs->age >= RETENTION ? TASK_EXPIRED : TASK_HEALTHY;
}
