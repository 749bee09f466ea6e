#include "task/work/authors.h"

#include "base/clock.h"
#include "task/staleness.h"

#include <time.h>

/* For the rounding of two clocks. */
#define BOOT_MARGIN SECONDS(1)

/* A note that is lost only has more moved aside. */
void authors_note_saves(struct task *task, strings saved)
{
	struct error ignored;

	task_note(task, json_pack("{so}", "saved_by_user", json_byte_list(saved)), &ignored);
}

void authors_note_end(struct task *task)
{
	struct error ignored;

	task_note(task, json_pack("{sI}", "processes_gone", (json_int_t)clock_calendar()),
		  &ignored);
}

/* A moment by which every process of the task was gone, or 0. */
static int64_t find_end(const struct task *task)
{
	int64_t noted = json_get_number(task->facts, "processes_gone", 0);

	return noted || !is_of_another_boot(task->facts) ? noted : clock_boot() + BOOT_MARGIN;
}

json_t *authors_protection(const struct task *task)
{
	json_t *fact = json_deep_copy(
		json_object_get(json_object_get(task->facts, "in_place"), "protection"));
	int64_t end = find_end(task);

	json_array_extend(json_object_get(fact, "known"),
			  json_object_get(task->facts, "saved_by_user"));
	/* Or else the clock has been put back, and the times of files tell nothing. */
	if (end > json_get_number(fact, "since", INT64_MAX))
		json_object_set_new(fact, "until", json_integer(end));
	return fact;
}
