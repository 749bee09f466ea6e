/* A manifest's "left", or a stored fates.json, and how they sort the files of a task's folder. */
#include "tests/fuzz/fuzz.h"

#include "task/work/fates.h"
#include "task/work/inventory.h"

static void make_task(struct task *task)
{
	static const char *const files[] = { "tasks/a/worktree/dist/app", "tasks/a/worktree/notes",
					     "tasks/a/git/HEAD",	  "tasks/a/home/.cache/x",
					     "tasks/a/home/result",	  "tasks/a/unknown/file",
					     "outside/hidden-file" };

	for (size_t i = 0; i < COUNT(files); i++)
		scratch_file(files[i], slice_of("x"));
	assert(symlinkat("../../../outside", scratch.tasks, "a/worktree/link") == 0 ||
	       errno == EEXIST);
	scratch_file("tasks/a/" TASK_JOURNAL, slice_of("{\"run_id\":\"run-0\"}\n"));
	assert(task_open(&scratch, "a", task, IGNORED) == 0);
}

/* No finding leads through a link, or has a say in what the job did not compare. */
static void check_inventory(const struct task *task, const json_t *findings)
{
	const struct inventory inventory = inventory_take(task, findings);
	struct task_record note = { 0 };
	bool has_unknown = false;

	FOR_EACH (each, inventory.unsaved) {
		assert(!strstr(each->path, "hidden-file"));
		has_unknown |= text_after(each->path, "unknown/") != NULL;
	}
	FOR_EACH (path, inventory.output)
		assert(!strstr(*path, "hidden-file"));
	inventory_note(&inventory, &note);
	assert(has_unknown && note.work == WORK_PARTIAL);
}

static void fuzz(struct slice input)
{
	autoclosetask struct task task = TASK_CLOSED;
	json_auto_t *left = json_loadb(input.bytes, input.size, 0, NULL);
	json_auto_t *findings = json_object();
	struct timespec when;

	make_task(&task);
	scratch_file("tasks/a/" FATES_FILE, input);

	json_auto_t *stored = fates_load(&task, &when);

	check_inventory(&task, stored);
	fates_add_all(findings, left);
	check_inventory(&task, findings);
	fates_store(&task, findings);

	json_auto_t *again = fates_load(&task, &when);

	assert(json_equal(findings, again));
}
