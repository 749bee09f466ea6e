/* cordon sync: gives a running task the source's refs, and the user's commits on its branch. */
#include "worktree/sync.h"
#include "base/say.h"
#include "base/signals.h"
#include "base/text.h"
#include "cli/commands.h"
#include "task/audit/audit.h"
#include "task/work/catch_up.h"
#include "task/work/work.h"

enum { STATUS_NOT_TAKEN = 1 };

/* By `cordon exec`, as only that reaches the files as the task has them. */
static bool take_in(const struct task *task, const struct worktree *worktree,
		    const struct caught_up *result)
{
	struct error err = { 0 };
	strings words = CONCAT(
		ARGUMENTS("--tty=false", "--workdir", worktree->source.top, "--", task->name),
		sync_take_command(result->previous, result->theirs));
	int status = subcommand_exec.main(words.items, &err);

	if (status < 0)
		complain_of(&err);
	return status == 0;
}

static int sync_main(const char *const *words, struct error *err)
{
	autoclosetask struct task task = TASK_CLOSED;
	strings operands = { 0 };
	struct worktree worktree;
	struct caught_up result;
	struct state state;

	TRY(subcommand_parse_task(&subcommand_sync, NULL, words, 1, 1, &operands, err));
	TRY(state_open(&state, err));
	TRY(task_find(&state, operands.items[0], &task, err));
	TRY(work_recall(&task, &worktree, err));
	if (!task_is_locked(&task) || !task.record.started || task.record.ended)
		return fail(
			err,
			"%s is not running; 'cordon run --resume %s' brings it up to date as it "
			"starts",
			task.name, task.name);
	TRY(signals_watch(err));
	TRY(audit(&state, "sync", task.record.run_id,
		  json_pack("{so so sI}", "task", json_text(task.name), "user",
			    json_text(caller()->name), "uid", (json_int_t)caller()->id.uid),
		  err));
	if (catch_up_running(&task, &worktree, &result, err) < 0)
		return fail_within(err, "cannot bring %s up to date", task.name);
	if (result.theirs && result.previous && !result.is_taken)
		result.is_taken = take_in(&task, &worktree, &result);
	catch_up_conclude(&worktree, &result);
	if (!result.has_news && !result.theirs)
		say("%s is up to date", task.name);
	return result.theirs && !result.is_taken ? STATUS_NOT_TAKEN : 0;
}

const struct subcommand subcommand_sync = {
	"sync",
	"TASK",
	"Give a running task your current branches, to rebase on",
	no_options,
	sync_main,
	.examples = "cordon sync fix\tthen 'git rebase main' works in the task",
};
