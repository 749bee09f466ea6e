/* A task's journal, and what `cordon ps`, the reaper and `cordon docker ps` make of it. */
#include "tests/fuzz/fuzz.h"

#include "cli/docker/container.h"
#include "cli/docker/docker.h"
#include "task/listing.h"
#include "task/staleness.h"
#include "worktree/worktree.h"

static void check_worktree(const struct task *task)
{
	struct worktree worktree = { .folder = task->path };
	struct worktree again = worktree;
	struct error err;

	if (!check_result(worktree_from_fact(task->record.worktree, &worktree, &err), &err))
		return;

	json_auto_t *fact = worktree_fact(&worktree);

	assert(worktree_from_fact(fact, &again, &err) == 0);

	json_auto_t *second = worktree_fact(&again);

	assert(json_equal(fact, second));
}

static void list(const struct task *task)
{
	struct task_row row = listing_row(task);
	const task_rows rows = { &row, 1 };
	json_auto_t *entries = listing_json(rows);
	struct docker_request request;

	assert(json_array_size(entries) == 1);
	listing_print(rows);
	assert(docker_translate(ARGUMENTS("ps", "--all"), &request, IGNORED) == 0 &&
	       containers_list(&request, rows, IGNORED) == 0);

	json_auto_t *details = container_details(&row, false);

	assert(json_is_object(details));
}

/* Whatever the journal ends with, the next note counts. */
static void check_note(struct task *task)
{
	autoclosetask struct task again = TASK_CLOSED;

	assert(task_note(task, NOTE(.failures = 7), IGNORED) == 0);
	assert(task_open(&scratch, "a", &again, IGNORED) == 0 && again.record.failures == 7);
}

static void fuzz(struct slice input)
{
	autoclosetask struct task task = TASK_CLOSED;
	struct error err;

	scratch_file("tasks/a/" TASK_JOURNAL, input);
	if (!check_result(task_open(&scratch, "a", &task, &err), &err))
		return;

	struct task_signs signs = task_signs(&task);

	/* Work is never lost. */
	assert(judge_task(&signs) != TASK_EXPIRED || task_work(&task) != WORK_UNSAVED);
	check_worktree(&task);
	list(&task);
	check_note(&task);
}
