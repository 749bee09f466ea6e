/* The way from a plan to a running command. Whatever fails on it, the command does not start. */
#include "launcher/run.h"

#include "core/audit.h"
#include "core/channel.h"
#include "core/cleanup.h"
#include "core/clock.h"
#include "core/files.h"
#include "core/say.h"
#include "core/signals.h"
#include "core/text.h"
#include "launcher/command.h"
#include "launcher/version.h"
#include "probes/drain.h"

#include <sys/utsname.h>

static int make_plan(struct run *run, struct error *err)
{
	const struct plan_request request = { &run->policy, &run->state, run->workspace, run->id,
					      run->witnesses.canary_folder };

	TRY(plan_task(&request, &run->plan, err));
	return witnesses_aim(&run->witnesses, &run->plan.mounts, run->policy.probe_paths, err);
}

static int open_channels(int *gate, struct job *job, int *handover, struct error *err)
{
	if (channel_open(gate, &job->extra) < 0 || channel_open(handover, &job->handover) < 0)
		return fail_errno(err, "cannot make a channel to the task");
	return 0;
}

static void close_job(struct job *job)
{
	close_fd(&job->extra);
	close_fd(&job->handover);
}

static int start_processes(struct run *run, int *gate, struct error *err)
{
	const struct command command = { &run->witnesses.targets, run->command };
	__attribute__((cleanup(close_job))) struct job job = { command_main, &command, .extra = -1,
							       .handover = -1 };
	autoclose int handover = -1;

	STEP("streams", streams_open(&run->streams, run->plan.identity.host, err));
	STEP("streams", open_channels(gate, &job, &handover, err));
	memcpy(job.streams, run->streams.inner, sizeof job.streams);
	STEP("namespaces", sandbox_start(&run->plan, &job, &run->sandbox, err));
	streams_hand_over(&run->streams);

	run->egress.rules = run->policy.egress;
	APPEND(run->egress.rules.pins, run->witnesses.pin);
	STEP("proxy", egress_start(&run->egress, &run->plan.identity, handover, err));
	return 0;
}

/* For the host's root: its operating system and kernel release. */
static const char *host_image(void)
{
	const char *release = pool_format("\n%s", read_setting("/etc/os-release"));
	const char *name = strstr(release, "\nPRETTY_NAME=");
	struct utsname kernel = { 0 };

	uname(&kernel);
	name = name ? name + strlen("\nPRETTY_NAME=") : "Linux";
	name += strspn(name, "\"'");
	return pool_format("%.*s, kernel %s", (int)strcspn(name, "\"'\n"), name, kernel.release);
}

static json_t *probe_record(const struct run *run, const struct findings *findings)
{
	json_t *fields = json_object();

	for (size_t i = 0; i < WALL_COUNT; i++)
		json_object_set_new(fields, walls[i].name,
				    json_text(finding_verdict(&findings->of[i])));
	json_object_update_new(fields, json_pack("{ss so ss ss ss}", "action",
						 findings_block(findings) ? "queue_drained" : "run",
						 "image", json_text(host_image()), "runner", RUNNER,
						 "policy_rev", policy_revision(&run->policy),
						 "task", run->task.name));
	return audit_record("sandbox_probe", run->id, fields);
}

static int drain(const struct run *run, const struct findings *findings, const json_t *record,
		 struct error *err)
{
	/* Each is tried whatever becomes of the other, and neither makes the breach any less of
	 * one. */
	if (drain_begin(&run->state, record, err) < 0)
		complain_of(err);
	if (audit_append(&run->state, record, err) < 0)
		complain_of(err);
	for (size_t i = 0; i < WALL_COUNT; i++)
		if (finding_blocks(&findings->of[i]) &&
		    !text_equal(findings->of[i].cause, "not_run"))
			complain("%s %s: %s", walls[i].name, finding_verdict(&findings->of[i]),
				 findings->of[i].detail);
	return fail_status(
		err, STATUS_WALL_OPEN,
		"the command was not started, and nothing will be until the wall is mended "
		"and you run 'cordon resume'");
}

static int prove_walls(struct run *run, int gate, struct error *err)
{
	struct findings findings;

	STEP("probes", witnesses_gather(&run->witnesses, gate, &findings, err));

	json_auto_t *record = probe_record(run, &findings);

	if (findings_block(&findings))
		return drain(run, &findings, record, err);
	/* Another run may have drained the queue while this one was being set up. */
	TRY(drain_check(&run->state, err));
	TRY(signals_check(err));
	STEP("audit", audit_append(&run->state, record, err));
	return 0;
}

static int give_the_word(struct run *run, int gate, struct error *err)
{
	struct process_id init;

	run->deadline = run->timeout == TIMEOUT_NONE ? NO_DEADLINE : clock_now() + run->timeout;
	/* Before the command runs, the reaper must know whom to kill. */
	TRY(process_identify(run->sandbox.init, &init, err));
	TRY(task_note(&run->task,
		      json_pack("{ss so sI}", "started", clock_stamp(clock_calendar()).text, "init",
				task_process_fact(init), "deadline", (json_int_t)run->deadline),
		      err));
	egress_forget(&run->egress);
	return channel_send(gate, "", 1) < 0 ? fail_errno(err, "the task's first process is gone")
					     : 0;
}

int launch(struct run *run, struct error *err)
{
	autoclose int gate = -1;

	STEP("witnesses", witnesses_set_out(&run->witnesses, &run->state, run->id, err));
	TRY(make_plan(run, err));
	TRY(start_processes(run, &gate, err));
	TRY(sandbox_await_walls(&run->sandbox, err));
	STEP("proxy", egress_await_proxy(&run->egress, err));
	TRY(prove_walls(run, gate, err));
	STEP("start", give_the_word(run, gate, err));
	return 0;
}
