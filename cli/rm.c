/* cordon rm: deletes tasks' folders. Their branches stay. */
#include "base/say.h"
#include "cli/commands.h"
#include "reaper/retention.h"
#include "task/audit/audit.h"
#include "task/work/work.h"

static const struct option options[] = {
	{ "force", NULL, "also delete work that is not on the branch", option_set_switch },
	{ 0 },
};

static int remove_task(const struct state *state, const char *name, bool force, struct error *err)
{
	autoclosetask struct task task = TASK_CLOSED;

	TRY(task_find(state, name, &task, err));
	TRY(work_claim(&task, err));

	const char *ref = task_has_worktree(&task) ? task.record.ref : NULL;
	bool was_forced;

	TRY(retention_remove(&task, force, &was_forced, err));
	say("removed %s%s", task.name,
	    ref && !was_forced ? pool_format("; the branch %s stays", ref) : "");
	return audit(state, "remove", task.record.run_id,
		     json_pack("{so sb so sI}", "task", json_text(task.name), "forced", was_forced,
			       "user", json_text(caller()->name), "uid",
			       (json_int_t)caller()->id.uid),
		     err);
}

static int rm_main(const char *const *words, struct error *err)
{
	strings names = { 0 };
	struct state state;
	bool force = false;
	int status = 0;

	TRY(subcommand_parse_task(&subcommand_rm, &force, words, 1, SIZE_MAX, &names, err));
	TRY(state_open(&state, err));
	FOR_EACH (name, names)
		if (remove_task(&state, *name, force, err) < 0) {
			complain_of(err);
			status = STATUS_FAILED;
		}
	return status;
}

const struct subcommand subcommand_rm = {
	"rm",	 "[--force] TASK...", "Delete tasks' folders, and keep their branches", options,
	rm_main,
};
