#include "task/staleness.h"

#include "base/text.h"

#include <sys/stat.h>

/* A supervisor makes the folder an instant before it can lock the journal in it. */
#define CREATION_ALLOWANCE MINUTES(1)
/* On a crowded machine, a supervisor that is well may still be late for its deadline. */
#define LATENESS_ALLOWANCE SECONDS(30)

const struct verdict_traits task_verdicts[] = {
	[TASK_HEALTHY] = { "healthy", "nothing is wrong with it" },
	[TASK_OVERDUE] = { "past_deadline", "it was past its deadline", "save",
			   CAUSE_PAST_DEADLINE },
	[TASK_IDLE] = { "idle", "it was idle, and its supervisor did not act", "save", CAUSE_IDLE },
	[TASK_REBOOTED] = { "rebooted", "it was left from before a reboot", "save",
			    CAUSE_REBOOTED },
	[TASK_ORPHANED] = { "orphaned", "its supervisor was gone", "save", CAUSE_ORPHANED },
	[TASK_HALF_MADE] = { "half_made", "it was never fully made", "delete" },
	[TASK_UNSAVED] = { "unsaved", "its work was not saved", "save" },
	[TASK_EXPIRED] = { "expired", "its folder was no longer needed", "delete" },
	[TASK_AGED] = { "aged", "it is slimmed to what cannot be made again", "slim" },
	[TASK_UNREVOKED] = { "unrevoked", "its secret was not revoked", "revoke" },
};

static const char *this_realm(void)
{
	static char here[128];

	if (!here[0])
		text_copy(here, sizeof here, process_realm());
	return here;
}

bool task_is_of_this_realm(const struct task *task)
{
	return text_same(task->record.realm, this_realm());
}

bool is_of_another_boot(const char *realm)
{
	return realm && realm[0] &&
	       strncmp(realm, this_realm(), strcspn(this_realm(), "/") + 1) != 0;
}

static int64_t time_left(const struct task *task)
{
	int64_t deadline = task->record.deadline;

	if (deadline == NO_DEADLINE || deadline < 0 || task_is_finished(task) ||
	    !task_is_of_this_realm(task))
		return NO_DEADLINE;

	int64_t left = deadline - clock_now();

	return left < 0 && process_state(task->record.supervisor) != 'T' ? left + LATENESS_ALLOWANCE
									 : left;
}

struct task_signs task_signs(const struct task *task)
{
	const char *finished = task->record.finished;
	struct task_signs signs = {
		.locked = task_is_locked(task),
		.recorded = task->record.run_id,
		.unstarted = task->record.unstarted,
		.finished = finished,
		.rebooted = is_of_another_boot(task->record.realm),
		.awaits_saving = task_awaits_saving(task),
		.rest = task_rest(task),
		.time_left = time_left(task),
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
	if (signs->unstarted)
		return signs->rest == 0 ? TASK_EXPIRED : TASK_HEALTHY;
	if (!signs->finished)
		return signs->rebooted ? TASK_REBOOTED : TASK_ORPHANED;
	if (signs->awaits_saving)
		return TASK_UNSAVED;
	return signs->rest == 0 || signs->age >= signs->rest ? TASK_EXPIRED : TASK_HEALTHY;
}

enum task_state task_state(const struct task *task)
{
	struct task_signs signs = task_signs(task);

	if (signs.unstarted)
		return STATE_CREATED;
	if (signs.finished)
		return signs.awaits_saving ? STATE_UNSAVED : STATE_FINISHED;
	if (!signs.locked || judge_task(&signs) == TASK_OVERDUE)
		return STATE_STALE;
	if (task->record.ended)
		return STATE_SAVING;
	return task->record.has & HAS_START ? STATE_RUNNING : STATE_STARTING;
}

const char *task_state_name(enum task_state state)
{
	static const char *const names[] = {
		[STATE_STARTING] = "starting", [STATE_RUNNING] = "running",
		[STATE_SAVING] = "saving",     [STATE_STALE] = "stale",
		[STATE_UNSAVED] = "unsaved",   [STATE_FINISHED] = "finished",
		[STATE_CREATED] = "created",
	};

	return names[state];
}
