/*
 * The way from a policy to a running command, as the list of stages at the end of this file. They
 * are prepared in order. If one fails the command does not start, and they are undone in reverse,
 * beginning with that one, so an undo must cope with a stage that got only part of the way.
 */
#include "task/run.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/signals.h"
#include "base/text.h"
#include "common/wait.h"
#include "common/writable.h"
#include "policy/plan/image_root.h"
#include "store/snapshots/snapshot.h"
#include "task/agents/command.h"
#include "task/agents/furnish.h"
#include "task/containers/container_event.h"
#include "task/containers/kept_root.h"
#include "task/containers/mount_points.h"
#include "task/containers/visit.h"
#include "task/containers/volumes.h"
#include "task/control.h"
#include "task/home/home.h"
#include "task/network/open_ports.h"
#include "task/probing/drain.h"
#include "task/probing/plan_rev.h"
#include "task/result.h"
#include "task/work/checkout.h"
#include "task/work/guarded.h"
#include "task/work/work.h"

#include <sys/stat.h>

#define EXEC_WAIT SECONDS(10)

static int find_workspace(struct run *run, struct error *err)
{
	if (!caller()->directory)
		return fail(err, "the current folder is gone; change to one that exists");
	FOR_EACH (grant, run->policy.grants)
		if (grant->writable)
			writable_assume(grant->source);
	run->kind = workspace_kind_asked(&run->policy, &run->invocation);
	return run->kind->find ? run->kind->find(run, err) : 0;
}

/* Early, to spare a pull and a checkout. */
static int check_may_start(struct run *run, struct error *err)
{
	const char *name_file = run->invocation.name_file;

	TRY(state_open(&run->state, err));
	TRY(drain_check(&run->state, err));
	if (name_file && file_exists(AT_FDCWD, name_file))
		return fail(err, "--cidfile: %s exists; remove it, unless its task still runs",
			    name_file);
	return 0;
}

static int find_image(struct run *run, struct error *err)
{
	const char *reference = run->policy.image.reference;

	if (!reference)
		return 0;
	TRY(image_root_obtain(&run->policy, &run->invocation, &run->state, run->workspace,
			      run->purpose == RUN_PREVIEW, &run->image, err));
	if (run->policy.network.publish_all)
		TRY(network_policy_publish(&run->policy.network, run->image.exposed_ports, err));
	run->command = image_root_command(run->invocation.entrypoint, &run->image, run->command);
	if (run->purpose == RUN_TASK && !run->command[0])
		return fail(err, "%s names no command of its own; write one after the options",
			    reference);
	return 0;
}

static int choose_start(struct run *run, struct error *err)
{
	TRY(signals_watch(err));
	return run->kind->choose_start ? run->kind->choose_start(run, err) : 0;
}

static int take_task(struct run *run, struct error *err)
{
	TRY(signals_watch(err));
	if (container_exists(run))
		TRY(container_reopen(run, err));
	else
		TRY(run->kind->reopen ? run->kind->reopen(run, err)
				      : task_create(&run->state, run_name(run), &run->task, err));
	run->has_task = true;
	return 0;
}

static void give_task_back(struct run *run)
{
	struct error err;

	if (!run->has_task)
		return;
	work_tidy(&run->task);
	if ((container_exists(run) ? container_close_again(run, &err)
	     : run->kind->reopen   ? run->kind->close_again(run, &err)
				   : work_discard(&run->task, &err)) < 0)
		complain_of(&err);
}

static int start_broker(struct run *run, struct error *err)
{
	run->egress.log = (struct egress_log){ &run->state, run->id, run->task.name };
	run->egress.log.routine_host = agent_routine_host(run);
	run->egress.log.refusals =
		(struct refusals){ .task = &run->task, .command = run->invocation.on_refuse };
	run->secrets.brokerage.log = &run->egress.log;
	return brokerage_start(&run->secrets.brokerage, &run->policy, run->secrets.values, err);
}

static int survey_workspace(struct run *run, struct error *err)
{
	return run->kind->survey ? run->kind->survey(run, err) : 0;
}

/* Unless a visit makes a worktree it has nothing to undo, so a kill leaves the record as it is. */
static int open_journal(struct run *run, struct error *err)
{
	return run_is_visit(run) && !run->kind->begin_journal ? 0 : run_open_journal(run, err);
}

static int prepare_limits(struct run *run, struct error *err)
{
	TRY(limits_prepare(&run->limits, &run->policy.limits, &run->task, err));
	return ulimits_make_room(&run->policy.process, err);
}

static int load_walls(struct run *run, struct error *err)
{
	return sandbox_prepare(&run->sandbox, err);
}

static void unload_walls(struct run *run)
{
	sandbox_kill(&run->sandbox);
}

static int open_network(struct run *run, struct error *err)
{
	return egress_prepare(&run->egress, &run->policy, err);
}

static void close_network(struct run *run)
{
	close_fd(&run->egress.events);
	egress_stop(&run->egress);
}

static int make_workspace(struct run *run, struct error *err)
{
	if (run->kind->make)
		TRY(run->kind->make(run, err));
	/* The journal has them by now. */
	layers_release();
	STEP("worktree",
	     checkout_hooks(workspace_git(run->workspace), &run->policy, &run->state, err));
	return 0;
}

static int start_proxy(struct run *run, struct error *err)
{
	TRY(egress_start(&run->egress, run->secrets.brokerage.proxys_end, err));
	close_fd(&run->secrets.brokerage.proxys_end);
	return 0;
}

static int await_broker(struct run *run, struct error *err)
{
	return brokerage_await(&run->secrets.brokerage, &run->authority, err);
}

static int make_plan(struct run *run, struct error *err)
{
	const struct plan_request request = {
		.policy = &run->policy,
		.state = &run->state,
		.workspace = run->workspace,
		.run_id = run->id,
		.task_folder = run->task.path,
		.host = &run->host,
		.network = &run->egress.policy,
		.hosts = names_as_hosts(&run->egress.names),
		.secrets = run->secrets.values,
		.authority = run->authority,
		.image = run->image.root ? &run->image : NULL,
		.unmade = run->purpose == RUN_PREVIEW,
	};

	TRY(host_survey_take(&run->policy, &run->state, run->workspace, request.unmade, &run->host,
			     err));
	TRY(plan_task(&request, &run->plan, &run->search, err));
	run->plan.mounts.keeps_changes = run->task.record.container && !run->invocation.remove;
	return 0;
}

/* Where a writable image takes what is written. */
static int make_changes(const char *changes, struct owner task, struct error *err)
{
	static const char *const folders[] = { ".", "upper", "work" };

	for (size_t i = 0; i < COUNT(folders); i++) {
		const char *path = path_tidy(folders[i], changes);

		/* A container has them from its last run, or from `docker cp`. */
		if ((mkdir(path, 0755) < 0 && errno != EEXIST) || chmod(path, 0755) < 0 ||
		    chown(path, task.uid, task.gid) < 0)
			return fail_errno(err, "cannot make %s", path);
	}
	return 0;
}

/* The folders that the plan mounts, and that do not exist yet. */
static int make_sources(struct run *run, struct error *err)
{
	if (run->plan.mounts.changes) {
		TRY(kept_root_reopen(run->plan.mounts.changes, &run->plan.identity, err));
		TRY(make_changes(run->plan.mounts.changes, run->plan.identity.host, err));
	}
	TRY(underlay_prepare(&run->worktree.underlay, run->task.path, err));
	return home_prepare(&run->task, &run->plan.mounts, err);
}

static int complete_workspace(struct run *run, struct error *err)
{
	if (!run->kind->complete || run->is_workspace_complete)
		return 0;
	run->is_workspace_complete = true;
	return run->kind->complete(run, err);
}

/* That waits for the probes, unless init needs what is in there, as --chdir may by a link. */
static int complete_for_init(struct run *run, struct error *err)
{
	if (run->policy.directory ||
	    plan_reaches_into(&run->plan, path_join(run->task.path, "git")))
		return complete_workspace(run, err);
	return 0;
}

static int open_channels(struct run *run, struct descriptors *fds, int *handover, struct error *err)
{
	if (channel_open(&run->start_channel, &fds->of[FD_START]) < 0 ||
	    channel_open(handover, &fds->of[FD_NETWORK]) < 0)
		return fail_errno(err, "cannot make a channel to the task");
	return 0;
}

/* A container has a log in the foreground too, unless that would go before anybody read it. */
static void choose_outlets(struct run *run)
{
	const struct container_order *order = run->invocation.order;
	struct streams *streams = &run->streams;

	streams->log = run->detachment.on ? &run->detachment.log : NULL;
	if (!order || streams->log)
		return;
	streams->outlives_caller = order->outlives_client;
	memcpy(streams->unshown, order->unshown, sizeof order->unshown);
	if (!run->invocation.remove || order->outlives_client)
		streams->copy = &run->detachment.log;
}

static int hand_over_plan(struct run *run, int *handover, struct error *err)
{
	__attribute__((cleanup(descriptors_close))) struct descriptors far_ends = DESCRIPTORS_NONE;
	struct plan *plan = &run->plan;

	choose_outlets(run);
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

static int build_walls(struct run *run, struct error *err)
{
	autoclose int handover = -1;

	TRY(hand_over_plan(run, &handover, err));
	STEP("network", netns_take_over(handover, &run->egress.netns, err));
	STEP("proxy", egress_connect(&run->egress, &handover, err));
	/* While init builds the walls. */
	run->plan_rev = plan_rev_record(&run->state, &run->plan, run->task.path, run->host.mounts);
	return sandbox_await_walls(&run->sandbox, err);
}

static void kill_walls(struct run *run)
{
	cover_watch_end(&run->covers);
	sandbox_kill(&run->sandbox);
	cover_watch_reap(&run->covers);
	terminal_release(&run->terminal);
}

static int watch_covers(struct run *run, struct error *err)
{
	run->covers = (struct cover_watch){ .plan = &run->plan.mounts,
					    .init = run->sandbox.init,
					    .task = &run->task,
					    .protection = workspace_all_known(run->workspace),
					    .can_shed_covers = run->policy.user_namespaces };
	autoclose int root = -1;
	autoclose int namespace = -1;

	TRY(cover_watch_begin(&run->covers, run->start_channel, &root, &namespace, err));
	run->storage.mounts = own_mounts_open(&run->plan.mounts, run->workspace, root, namespace);
	return scratch_view_open(&run->storage.scratch, &run->plan.mounts, root, err);
}

static int attach_terminal(struct run *run, struct error *err)
{
	return terminal_attach(&run->terminal, &run->streams, err);
}

static int await_proxy(struct run *run, struct error *err)
{
	return egress_await_proxy(&run->egress, err);
}

/* From the mounts and not from the options, so that no way to share a path can be left out. */
static int record_writable(struct run *run, struct error *err)
{
	FOR_EACH (step, run->plan.mounts.steps)
		if (step->kind == MOUNT_SHARE && step->writable && !step->is_socket)
			TRY(writable_record(&run->state, step->source, err));
	return 0;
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
		    "too, and setuid files are not protected");
	if (run->search.may_have_missed_sockets)
		say("host_sockets not_enforced: this kernel cannot refuse the host's sockets, and "
		    "the task sees too much to search for them; share less");
}

/* `docker run -d` fails if the command cannot be run. The channel closes when it is. */
static int let_command_run(struct run *run, struct error *err)
{
	const struct container_order *order = run->invocation.order;
	autoclose int report = -1;
	autoclose int far_end = -1;
	int status = 0;

	if (order && (run->detachment.on || order->restart.when) &&
	    channel_open(&report, &far_end) < 0)
		return fail_errno(err, "cannot make a channel to the task");
	TRY(secrets_deliver(run, run->start_channel, true, far_end, err));
	close_fd(&far_end);
	if (report >= 0 && wait_readable(report, EXEC_WAIT) &&
	    channel_receive(report, &status, sizeof status) == 0)
		run->exec_failure = status == STATUS_NOT_FOUND ? status : STATUS_NOT_EXECUTABLE;
	if (run->detachment.on)
		detach_complete(&run->detachment, &run->task, run->exec_failure);
	/* As `docker run -a stdin` does. */
	else if (run->streams.unshown[STDOUT_FILENO] && run->streams.unshown[STDERR_FILENO])
		dprintf(STDOUT_FILENO, "%s\n", run->task.name);
	return 0;
}

static int start_command(struct run *run, struct error *err)
{
	const struct identity *identity = &run->plan.identity;
	json_auto_t *limits = run_limits(run);
	struct process_id init;

	run->deadline = run->timeout == TIMEOUT_NONE ? NO_DEADLINE : clock_now() + run->timeout;
	/* Before the command runs, the reaper must know whom to kill. */
	TRY(process_identify(run->sandbox.init, &init, err));
	run->control = control_open(&run->task, err);
	TRY(run->control);
	if (run->streams.log || run->streams.copy)
		TRY((container_exists(run) ? output_continue : output_open)(
			&run->detachment.log, run->task.folder, run->invocation.log_size, err));
	TRY(task_note(&run->task,
		      NOTE(.started = clock_stamp(clock_calendar()).text, .init = init,
			   .deadline = run->deadline, .policy_rev = policy_revision(&run->declared),
			   .policy = policy_describe(&run->declared), .limits = limits,
			   .mounts = own_mounts_numbers(&run->storage.mounts),
			   .user = { identity->name, identity->inner.uid, identity->inner.gid },
			   .directory = run->plan.directory, .root_home = home_in_root(&run->plan),
			   .detached = run->detachment.on, .tty = run->terminal.master >= 0,
			   .logged = run->streams.copy, .has = HAS_START),
		      err));
	if (run->invocation.name_file &&
	    create_file(AT_FDCWD, run->invocation.name_file, run->task.name) < 0)
		return fail_errno(err, "--cidfile: cannot make %s", run->invocation.name_file);
	egress_forget(&run->egress);
	/* By now `inspect` says so, and an `exec` waits on the socket until it is served. */
	container_event(&run->task, "start", NULL);
	run->began = clock_now();
	idleness_begin(&run->idleness, run->policy.idle_timeout);
	say_what_is_lifted(run);
	return let_command_run(run, err);
}

static void close_control(struct run *run)
{
	control_close(&run->task, &run->control);
}

static const struct stage {
	const char *name; /* of the step that has failed, unless `prepare` names one */
	int (*prepare)(struct run *run, struct error *err);
	void (*undo)(struct run *run);
	enum { NO_PREVIEW, EVERY_RUN, TASK_ONLY, TASK_OR_VISIT } part_of;
} stages[] = {
	{ .prepare = result_follow, .part_of = TASK_ONLY },
	{ .prepare = secrets_fetch, .part_of = EVERY_RUN },
	{ .prepare = find_workspace, .part_of = EVERY_RUN },
	{ .prepare = check_may_start, .part_of = TASK_ONLY },
	{ .prepare = agent_choose_command, .part_of = EVERY_RUN },
	{ .prepare = find_image, .part_of = EVERY_RUN },
	/* Before the task is made, since a set-up is one of its own, and can take long. */
	{ .prepare = choose_start },
	/* Undone last, so that the task's files go only once its processes have. */
	{ .prepare = take_task, .undo = give_task_back },
	{ .prepare = volumes_attach, .part_of = EVERY_RUN },
	{ .prepare = volumes_provide, .undo = volumes_take_back },
	{ .prepare = agent_find_conversation, .part_of = TASK_ONLY },
	{ .prepare = agent_provide_logins, .part_of = TASK_ONLY },
	{ .name = "audit", .prepare = run_log_start, .part_of = TASK_ONLY },
	/* Early, so that it loads its libraries and makes its keys meanwhile. */
	{ .name = "broker", .prepare = start_broker, .undo = secrets_withdraw },
	{ .name = "mounts", .prepare = mount_points_make, .part_of = TASK_OR_VISIT },
	{ .name = "worktree", .prepare = survey_workspace, .part_of = EVERY_RUN },
	{ .name = "mounts", .prepare = guarded_survey, .part_of = EVERY_RUN },
	/* Before anything else is made, so that the reaper can undo whatever follows. */
	{ .name = "journal", .prepare = open_journal },
	{ .name = "journal", .prepare = container_begin, .part_of = TASK_ONLY },
	{ .name = "journal", .prepare = guarded_note, .part_of = TASK_ONLY },
	{ .name = "limits", .prepare = prepare_limits },
	/* It inherits those limits, and loads beside the checkout. */
	{ .name = "namespaces", .prepare = load_walls, .undo = unload_walls },
	{ .name = "publish", .prepare = open_network, .undo = close_network },
	{ .prepare = make_workspace },
	{ .name = "witnesses", .prepare = run_set_out_witnesses },
	{ .name = "proxy", .prepare = start_proxy },
	{ .name = "broker", .prepare = await_broker },
	{ .prepare = make_plan, .part_of = EVERY_RUN },
	{ .prepare = visit_amend_plan, .part_of = TASK_OR_VISIT },
	{ .name = "mounts", .prepare = make_sources },
	{ .name = "mounts", .prepare = volumes_make_points },
	{ .name = "mounts", .prepare = mount_points_make_start, .part_of = TASK_OR_VISIT },
	{ .name = "mounts", .prepare = agents_furnish, .part_of = TASK_ONLY },
	{ .prepare = run_aim_probes },
	{ .prepare = result_hold_place },
	{ .name = "worktree", .prepare = complete_for_init },
	{ .prepare = build_walls, .undo = kill_walls },
	/* These four go on while the probes run. */
	{ .name = "mounts", .prepare = watch_covers },
	{ .name = "terminal", .prepare = attach_terminal },
	{ .name = "proxy", .prepare = await_proxy },
	{ .name = "worktree", .prepare = complete_workspace },
	{ .name = "probes", .prepare = run_gather_findings },
	{ .name = "mounts", .prepare = run_check_for_saves },
	{ .prepare = visit_pay, .part_of = TASK_OR_VISIT },
	/* Nothing gets past this unless every wall has held. */
	{ .prepare = run_judge, .part_of = TASK_ONLY },
	{ .name = "journal", .prepare = record_writable, .part_of = TASK_ONLY },
	{ .name = "journal", .prepare = guarded_open, .undo = guarded_close, .part_of = TASK_ONLY },
	{ .name = "limits", .prepare = storage_begin, .part_of = TASK_ONLY },
	{ .name = "secrets", .prepare = secrets_issue, .part_of = TASK_ONLY },
	{ .name = "publish", .prepare = run_announce_ports, .part_of = TASK_ONLY },
	{ .name = "start", .prepare = start_command, .undo = close_control, .part_of = TASK_ONLY },
};

static bool has_stage(const struct run *run, const struct stage *stage)
{
	return run->purpose == RUN_TASK || stage->part_of == EVERY_RUN ||
	       (run->purpose == RUN_REHEARSAL && stage->part_of == NO_PREVIEW) ||
	       (run_is_visit(run) && stage->part_of == TASK_OR_VISIT);
}

static void undo_stages(struct run *run, size_t count)
{
	while (count-- > 0)
		if (stages[count].undo && has_stage(run, &stages[count]))
			stages[count].undo(run);
}

int launch(struct run *run, struct error *err)
{
	for (size_t i = 0; i < COUNT(stages); i++) {
		if (!has_stage(run, &stages[i]) || stages[i].prepare(run, err) >= 0)
			continue;
		if (stages[i].name && run->purpose != RUN_PREVIEW)
			error_name_step(err, stages[i].name);
		run_log_failure(run, err);
		undo_stages(run, i + 1);
		return -1;
	}
	if (run->purpose == RUN_REHEARSAL)
		undo_stages(run, COUNT(stages));
	return 0;
}
