/* The way from a plan to a running command. Whatever fails on it, the command does not start. */
#include "common/process_id.h"
#include "task/run.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/signals.h"
#include "base/text.h"
#include "base/version.h"
#include "common/writable.h"
#include "policy/plan/image_root.h"
#include "task/audit/audit.h"
#include "task/control.h"
#include "task/home/home.h"
#include "task/probing/drain.h"
#include "task/probing/plan_rev.h"
#include "task/result.h"
#include "task/work/in_place.h"

#include <sys/stat.h>

static int set_out_witnesses(struct run *run, struct error *err)
{
	TRY(witnesses_set_out(&run->witnesses, PROBE_OWN, run->id, &run->egress.policy.rules, err));
	own_add_rules(&run->witnesses, &run->egress.policy.rules);
	/*
	 * Any identity could write to it, so that only a mount is in the way. Its parent is
	 * private.
	 */
	return witnesses_add_folder(&run->witnesses, path_join(run->task.path, CANARY_FOLDER),
				    INNER_CANARY, 0777, err);
}

/* Where a writable image takes what is written. */
static int make_changes(const char *changes, struct owner task, struct error *err)
{
	static const char *const folders[] = { ".", "upper", "work" };

	for (size_t i = 0; i < COUNT(folders); i++) {
		const char *path = path_tidy(folders[i], changes);

		if (mkdir(path, 0755) < 0 || chmod(path, 0755) < 0 ||
		    chown(path, task.uid, task.gid) < 0)
			return fail_errno(err, "cannot make %s", path);
	}
	return 0;
}

int launch_plan(struct run *run, const char *authority, struct error *err)
{
	TRY(host_survey_take(&run->policy, &run->state, run->workspace, run->is_preview, &run->host,
			     err));

	const struct plan_request request = {
		&run->policy,
		&run->state,
		run->workspace,
		run->id,
		run->task.path,
		&run->host,
		&run->egress.policy,
		names_as_hosts(&run->egress.names),
		run->secrets.values,
		authority,
		run->image.root ? &run->image : NULL,
		.unmade = run->is_preview,
	};

	return plan_task(&request, &run->plan, &run->search, err);
}

static int prepare_for_plan(struct run *run, struct error *err)
{
	const struct own_sandbox sandbox = {
		.policy = &run->policy,
		.mounts = &run->plan.mounts,
		.workspace = workspace_top(run->workspace),
		.git_paths = workspace_git_paths(run->workspace),
		.secret = run->host.secret,
		.root = run->image.is_folder ? run->image.root : NULL,
	};

	if (run->plan.mounts.changes)
		STEP("mounts",
		     make_changes(run->plan.mounts.changes, run->plan.identity.host, err));
	STEP("mounts", home_prepare(&run->task, &run->plan.mounts, err));
	TRY(own_aim(&run->witnesses, &sandbox, err));
	run->witnesses.targets.linked = run->search.linked;
	run->witnesses.targets.may_have_missed_sockets = run->search.may_have_missed_sockets;
	secrets_aim(run);
	return 0;
}

static int open_channels(struct run *run, struct descriptors *fds, int *handover, struct error *err)
{
	if (channel_open(&run->start_channel, &fds->of[FD_START]) < 0 ||
	    channel_open(handover, &fds->of[FD_NETWORK]) < 0)
		return fail_errno(err, "cannot make a channel to the task");
	return 0;
}

static int start_walls(struct run *run, int *handover, struct error *err)
{
	__attribute__((cleanup(descriptors_close))) struct descriptors far_ends = DESCRIPTORS_NONE;
	struct plan *plan = &run->plan;

	run->streams.log = run->detachment.on ? &run->detachment.log : NULL;
	STEP("streams", streams_open(&run->streams, plan->identity.host, err));
	STEP("streams", open_channels(run, &far_ends, handover, err));
	STEP("terminal",
	     (run->detachment.on ? terminal_plan_unattended : terminal_plan)(
		     &run->terminal, run->invocation.terminal, &plan->command.pty, err));
	far_ends.of[FD_TERMINAL] = take_fd(&run->terminal.inner_channel);
	strings_extend(&plan->command.words, run->command);
	limits_add_to_plan(&run->limits, &plan->limits);
	plan->targets = run->witnesses.targets;

	struct descriptors fds = far_ends;

	memcpy(fds.of, run->streams.inner, sizeof run->streams.inner);
	TRY(sandbox_start(&run->sandbox, plan, fds, &run->limits, err));
	streams_hand_over(&run->streams);
	return 0;
}

static int start_processes(struct run *run, struct error *err)
{
	autoclose int handover = -1;

	TRY(start_walls(run, &handover, err));
	STEP("network", netns_take_over(handover, &run->egress.netns, err));
	STEP("proxy", egress_connect(&run->egress, handover, err));
	return 0;
}

static json_t *probe_record(const struct run *run, const struct findings *findings)
{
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

static void say_what_is_lifted(const struct run *run)
{
	if (run->egress.policy.rules.report)
		say("egress_policy not_enforced: unlisted public hosts are let through, and logged "
		    "for 'cordon suggest'");
	if (run->policy.user_namespaces)
		say("no_user_namespaces not_enforced: the task may make user namespaces, which "
		    "opens more of the kernel to it");
	if (run->policy.hard_links)
		say("hard_links not_enforced: a write to a hard link changes the file elsewhere "
		    "too");
	if (run->search.may_have_missed_sockets)
		say("host_sockets not_enforced: this kernel cannot refuse the host's sockets, and "
		    "the task sees too much to search for them; share less");
}

/* From the mounts and not from the options, so that no way to share a path can be left out. */
static int record_writable(const struct run *run, struct error *err)
{
	FOR_EACH (step, run->plan.mounts.steps)
		if (step->kind == MOUNT_SHARE && step->writable && !step->is_socket)
			TRY(writable_record(&run->state, step->source, err));
	return 0;
}

static int start_command(struct run *run, struct error *err)
{
	json_auto_t *limits = run_limits(run);
	struct process_id init;

	run->deadline = run->timeout == TIMEOUT_NONE ? NO_DEADLINE : clock_now() + run->timeout;
	/* Before the command runs, the reaper must know whom to kill. */
	TRY(process_identify(run->sandbox.init, &init, err));
	run->control = control_open(&run->task, err);
	TRY(run->control);
	if (run->detachment.on)
		TRY(output_open(&run->detachment.log, run->task.folder, run->invocation.log_size,
				err));
	TRY(task_note(&run->task,
		      NOTE(.started = clock_stamp(clock_calendar()).text, .init = init,
			   .deadline = run->deadline, .policy_rev = policy_revision(&run->declared),
			   .policy = policy_describe(&run->declared), .limits = limits,
			   .detached = run->detachment.on, .tty = run->terminal.master >= 0,
			   .has = HAS_START),
		      err));
	if (run->invocation.name_file &&
	    create_file(AT_FDCWD, run->invocation.name_file, run->task.name) < 0)
		return fail_errno(err, "--cidfile: cannot make %s", run->invocation.name_file);
	egress_forget(&run->egress);
	run->began = clock_now();
	idleness_begin(&run->idleness, run->policy.idle_timeout);
	say_what_is_lifted(run);
	return secrets_deliver(run, run->start_channel, true, err);
}

static int fill_in_place(const struct run *run, struct error *err)
{
	return run->workspace.in_place
		       ? work_in_place_fill(&run->in_place, &run->policy, &run->task, err)
		       : 0;
}

static int watch_covers(struct run *run, struct error *err)
{
	run->covers = (struct cover_watch){ .plan = &run->plan.mounts,
					    .init = run->sandbox.init,
					    .state = &run->state,
					    .run_id = run->id,
					    .task = run->task.name,
					    .protection = run->in_place.protection,
					    .journal = &run->task,
					    .can_shed_covers = run->policy.user_namespaces };
	autoclose int root = -1;

	TRY(cover_watch_begin(&run->covers, run->start_channel, &root, err));
	return storage_open(run, root, err);
}

/* What the user's own programs did to a file meanwhile is no fault of the machine's. */
static int check_for_saves(struct run *run, const struct findings *findings, struct error *err)
{
	const char *relinked = finding_blocks(&findings->of[wall_index("hard_links")])
				       ? hard_links_find_changed(run->search.samples)
				       : NULL;

	if (relinked)
		return fail(err, "%s was linked anew on the host during the launch; try again",
			    relinked);
	return cover_watch_arm(&run->covers, findings_block(findings), err);
}

int launch_probe(struct run *run, struct findings *findings, struct error *err)
{
	const char *authority;

	STEP("witnesses", set_out_witnesses(run, err));
	STEP("proxy", egress_start(&run->egress, run->secrets.brokerage.proxys_end, err));
	close_fd(&run->secrets.brokerage.proxys_end);
	STEP("broker", brokerage_await(&run->secrets.brokerage, &authority, err));
	TRY(launch_plan(run, authority, err));
	TRY(prepare_for_plan(run, err));
	TRY(result_hold_place(&run->plan.mounts, err));

	/* While the probes run, unless init needs what is in there, as --chdir may by a link. */
	bool fills_early = run->policy.directory ||
			   plan_reaches_into(&run->plan, path_join(run->task.path, "git"));

	if (fills_early)
		STEP("worktree", fill_in_place(run, err));
	TRY(start_processes(run, err));
	/* While init builds the walls. */
	run->plan_rev = plan_rev_record(&run->state, &run->plan, run->task.path, run->host.mounts);
	TRY(sandbox_await_walls(&run->sandbox, err));
	STEP("mounts", watch_covers(run, err));
	STEP("terminal", terminal_attach(&run->terminal, &run->streams, err));
	STEP("proxy", egress_await_proxy(&run->egress, err));
	if (!fills_early)
		STEP("worktree", fill_in_place(run, err));

	/* A canary that the proxy lets pass has to be resolved, for the breach to show. */
	const struct poll_callback resolve = { run->egress.questions, egress_start_resolver,
					       &run->egress };

	STEP("probes", own_gather(&run->witnesses, run->start_channel, resolve, findings, err));
	STEP("mounts", check_for_saves(run, findings, err));
	return 0;
}

int launch_command(struct run *run, const struct findings *findings, struct error *err)
{
	json_auto_t *record = probe_record(run, findings);

	result_note_findings(findings);
	if (findings_block(findings)) {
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
	STEP("journal", record_writable(run, err));
	STEP("limits", storage_begin(run, err));
	STEP("secrets", secrets_issue(run, err));
	STEP("start", start_command(run, err));
	if (run->detachment.on)
		detach_complete(&run->detachment, &run->task);
	return 0;
}
