#include "task/containers/visit.h"

#include "base/path.h"
#include "base/text.h"
#include "task/own_mounts.h"
#include "task/run.h"

int visit_running(const struct task *task, const struct visit *visit, struct error *err)
{
	autoclosemounts struct own_mounts mounts = OWN_MOUNTS_NONE;
	autoclosetask struct task afterwards = TASK_CLOSED;

	TRY(own_mounts_borrow(task, &mounts, err));
	if (mounts.namespace < 0)
		return fail(err, "%s was started by an earlier version of cordon; stop it first",
			    task->name);

	const struct view view = { .task = task,
				   .namespace = mounts.namespace,
				   .is_running = true };

	TRY(visit->call(&view, visit->context, err));
	/* Its files outlast its end, but not what can follow that. */
	if (task_open(task->state, task->name, &afterwards, IGNORED) < 0 ||
	    afterwards.record.discarded ||
	    !text_same(afterwards.record.run_id, task->record.run_id))
		return fail(err,
			    "%s was removed or started again meanwhile, so the copy may lack "
			    "something",
			    task->name);
	return 0;
}

int visit_stopped(struct run *run, const struct policy *policy, const struct invocation *invocation,
		  const char *const *command, struct error *err)
{
	run_begin(run, RUN_REHEARSAL, policy, invocation, command);
	TRY(state_open(&run->state, err));
	/* None of these shapes its files, and each could stand in the way. */
	run->policy.network.published.count = 0;
	run->policy.limits = policy_defaults().limits;
	run->invocation.terminal = TRISTATE_NO;
	run->invocation.detach = false;
	return launch(run, err);
}

bool run_is_visit(const struct run *run)
{
	return run->invocation.order && run->invocation.order->visit;
}

/* The folder in which the command starts may be the very one that is about to be copied in. */
int visit_amend_plan(struct run *run, struct error *err)
{
	(void)err;
	if (run_is_visit(run))
		run->plan.directory = "/";
	return 0;
}

/* Folders in memory, and the worktree and git directory, which only a run would save. */
static strings find_fleeting(const struct run *run)
{
	const struct mount_plan *plan = &run->plan.mounts;
	strings targets = { 0 };

	FOR_EACH (step, plan->steps)
		if (step->writable && mount_plan_top(plan, step->target) == step &&
		    (step->kind == MOUNT_SCRATCH
			     ? !step->kept
			     : step->source && path_beneath(step->source, run->task.path)))
			APPEND(targets, step->target);
	return targets;
}

int visit_pay(struct run *run, struct error *err)
{
	if (!run_is_visit(run))
		return 0;

	autoclosemounts struct own_mounts mounts = run->storage.mounts;
	const struct visit *visit = run->invocation.order->visit;
	const struct view view = { .task = &run->task,
				   .namespace = mounts.namespace,
				   .fleeting = find_fleeting(run) };

	/* With these two, nothing holds its mounts once the lock is let go of. */
	run->storage.mounts = OWN_MOUNTS_NONE;
	scratch_view_close(&run->storage.scratch);
	if (findings_block(&run->findings))
		return fail_status(
			err, STATUS_WALL_OPEN,
			"nothing was copied, as a wall of %s did not hold; 'docker start' "
			"tells which",
			run->task.name);
	return visit->call(&view, visit->context, err);
}
