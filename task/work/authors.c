#include "task/work/authors.h"

#include "base/clock.h"
#include "task/staleness.h"

/* For the rounding of two clocks. */
#define BOOT_MARGIN SECONDS(1)

/* A note that is lost only has more moved aside. */
void authors_note_saves(struct task *task, strings saved)
{
	task_note(task, NOTE(.saved_by_user = saved, .has = HAS_USERS_SAVES), IGNORED);
}

void authors_note_end(struct task *task)
{
	task_note(task, NOTE(.processes_gone = clock_calendar()), IGNORED);
}

/* A moment by which every process of the task was gone, or 0. */
static int64_t find_end(const struct task *task)
{
	int64_t noted = task->record.processes_gone;

	return noted || !is_of_another_boot(task->record.realm) ? noted
								: clock_boot() + BOOT_MARGIN;
}

size_t authors_count(const struct task *task)
{
	return 1 + json_array_size(json_object_get(task->record.guarded, "folders"));
}

json_t *authors_protection(const struct task *task, size_t number)
{
	const json_t *folders = json_object_get(task->record.guarded, "folders");
	json_t *fact = json_deep_copy(number ? json_array_get(folders, number - 1)
					     : task->record.in_place.protection);
	json_auto_t *saved = json_byte_list(task->record.saved_by_user);
	int64_t end = find_end(task);

	json_array_extend(json_object_get(fact, "known"), saved);
	/* Or else the clock has been put back, and the times of files tell nothing. */
	if (end > json_get_number(fact, "since", INT64_MAX))
		json_object_set_new(fact, "until", json_integer(end));
	return fact;
}
