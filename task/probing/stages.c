/* The stages of a launch (task/launch.c) that probe its walls, and decide whether it may go on. */
#include "task/run.h"

#include "base/path.h"
#include "base/signals.h"
#include "base/version.h"
#include "policy/plan/image_root.h"
#include "task/audit/audit.h"
#include "task/probing/drain.h"

int run_set_out_witnesses(struct run *run, struct error *err)
{
	TRY(witnesses_set_out(&run->witnesses, PROBE_OWN, run->id, &run->egress.policy.rules, err));
	own_add_rules(&run->witnesses, &run->egress.policy.rules);
	/* Anybody could write to it, so that only a mount is in the way. Its parent is private. */
	return witnesses_add_folder(&run->witnesses, path_join(run->task.path, CANARY_FOLDER),
				    INNER_CANARY, 0777, err);
}

int run_aim_probes(struct run *run, struct error *err)
{
	const struct own_sandbox sandbox = {
		.policy = &run->policy,
		.mounts = &run->plan.mounts,
		.workspace = workspace_top(run->workspace),
		.git_paths = workspace_git_paths(run->workspace),
		.secret = run->host.secret,
		.root = run->image.is_folder ? run->image.root : NULL,
	};

	TRY(own_aim(&run->witnesses, &sandbox, err));
	run->witnesses.targets.linked = run->search.linked;
	FOR_EACH (file, run->search.privileged)
		strings_extend(&run->witnesses.targets.read_only,
			       mount_plan_locate(&run->plan.mounts, *file).items);
	run->witnesses.targets.may_have_missed_sockets = run->search.may_have_missed_sockets;
	secrets_aim(run);
	return 0;
}

int run_gather_findings(struct run *run, struct error *err)
{
	/* A canary that the proxy lets pass has to be resolved, for the breach to show. */
	const struct poll_callback resolve = { run->egress.questions, egress_start_resolver,
					       &run->egress };

	return own_gather(&run->witnesses, run->start_channel, resolve, &run->findings, err);
}

/* What the user's own programs did to a file meanwhile is no fault of the machine's. */
int run_check_for_saves(struct run *run, struct error *err)
{
	const struct findings *findings = &run->findings;
	const char *relinked = finding_blocks(&findings->of[wall_index("hard_links")])
				       ? hard_links_find_changed(run->search.samples)
				       : NULL;

	if (relinked)
		return fail(err, "%s was linked anew on the host during the launch; try again",
			    relinked);
	return cover_watch_arm(&run->covers, findings_block(findings), err);
}

static json_t *probe_record(const struct run *run)
{
	const struct findings *findings = &run->findings;
	json_t *fields = findings_verdicts(findings);
	json_int_t microseconds = 0;

	for (size_t i = 0; i < WALL_COUNT; i++)
		microseconds += findings->of[i].microseconds;
	json_object_update_new(fields, json_pack("{ss so ss ss ss ss si sI so*}", "action",
						 findings_block(findings) ? "queue_drained" : "run",
						 "image", json_text(root_description(&run->image)),
						 "runner", RUNNER, "policy_rev",
						 policy_revision(&run->declared), "plan_rev",
						 run->plan_rev, "task", run->task.name, "landlock",
						 landlock_version(), "probe_us", microseconds,
						 "details", findings_details(findings)));
	return audit_record("sandbox_probe", run->id, fields);
}

int run_judge(struct run *run, struct error *err)
{
	json_auto_t *record = probe_record(run);

	run->is_judged = true;
	if (findings_block(&run->findings)) {
		sandbox_kill(&run->sandbox);
		drain_begin(&run->state, record, &run->declared, run->invocation.on_drain);
		return fail_status(
			err, STATUS_WALL_OPEN,
			"the command was not started, and nothing will be until the wall is "
			"mended and you run 'cordon resume'");
	}
	/* Another run may have drained the queue while this one was being set up. */
	TRY(drain_check(&run->state, err));
	TRY(signals_check(err));
	STEP("audit", audit_append(&run->state, record, err));
	return 0;
}
