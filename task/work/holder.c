#include "task/work/holder.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/say.h"
#include "base/text.h"
#include "task/work/inventory.h"
#include "worktree/in_place/aside.h"

#include <stdio.h>

/* It goes with the reaper's first pass after its files have. */
static int begin(struct task *holder, const struct task_record *record, strings moved,
		 struct error *err)
{
	const char *now = clock_stamp(clock_calendar()).text;

	return task_begin(holder,
			  NOTE(.run_id = new_run_id(), .created = now, .command = record->command,
			       .workspace = record->workspace, .no_workspace = !record->workspace,
			       .in_place.protection = record->in_place.protection,
			       .guarded = record->guarded, .remove = true, .started = now,
			       .ended = now, .cause = CAUSE_EXITED, .aside = moved,
			       .work = WORK_PARTIAL, .finished = now,
			       .has = HAS_START | HAS_STATUS | HAS_ASIDE),
			  err);
}

static int hand_over(const struct task *task, struct task *holder, strings moved, struct error *err)
{
	struct task_record note = { 0 };

	TRY(begin(holder, &task->record, moved, err));
	/* Or a power cut could keep the files, and lose where they are from. */
	TRY(task_sync(holder, err));
	FOR_EACH (name, text_words(ASIDE_FOLDER " " ASIDE_OF_MOUNTS))
		if (renameat(task->folder, *name, holder->folder, *name) < 0 && errno != ENOENT)
			return fail_errno(err, "cannot move %s/%s", task->path, *name);

	const struct inventory inventory = inventory_take(holder, NULL);

	inventory_note(&inventory, &note);
	task_note(holder, &note, IGNORED);
	return 0;
}

const char *holder_take_aside(const struct task *task, strings moved)
{
	autoclosetask struct task holder = TASK_CLOSED;
	struct error err;

	if ((!task->record.container && !task->record.guarded) ||
	    (!file_exists(task->folder, ASIDE_FOLDER) &&
	     !file_exists(task->folder, ASIDE_OF_MOUNTS)))
		return task->name;

	const char *name = pool_format("%.40s-aside-%s", task->name, random_hex(8));

	if (task_create(task->state, name, &holder, &err) == 0 &&
	    hand_over(task, &holder, moved, &err) == 0)
		return name;
	complain_of(&err);
	return task->name;
}

bool task_is_holder(const struct task_record *record)
{
	return (record->has & HAS_ASIDE) && !record->supervisor.pid;
}
