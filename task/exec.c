#include "task/exec.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "netns/filter.h"
#include "task/audit/audit.h"
#include "task/control.h"
#include "task/probing/drain.h"

#include <string.h>
#include <sys/stat.h>

static int take_descriptors(const struct run *run, int peer, struct descriptors *fds,
			    struct error *err)
{
	struct owner task = run->plan.identity.host;
	struct stat about;

	if (control_await(peer) < 0 || descriptors_receive(peer, fds) < 0)
		return fail(err, "the task was started by another version of cordon");
	for (int i = FD_START; i < FD_COUNT; i++)
		close_fd(&fds->of[i]);
	/* The task's, or it could not open /dev/stdout. */
	for (int i = 0; i < 3; i++)
		if (fstat(fds->of[i], &about) < 0 || !S_ISFIFO(about.st_mode) ||
		    (task.uid != geteuid() && fchown(fds->of[i], task.uid, task.gid) < 0))
			return fail(err, "the command's streams must be pipes");
	return 0;
}

static int send_in(const struct run *run, struct descriptors *fds, int *start, struct error *err)
{
	if (channel_open(start, &fds->of[FD_START]) < 0)
		return fail_errno(err, "cannot make a channel to the task");
	sandbox_signal(&run->sandbox, ORDER_EXEC);
	if (descriptors_send(run->sandbox.control, fds) < 0) {
		error_set(err, STATUS_FAILED, errno, "cannot reach the task's init");
		/* It is waiting for one more message. */
		channel_send(run->sandbox.control, "", 1);
		return -1;
	}
	return 0;
}

int execs_add(struct run *run, struct pending_execs *execs, int *peer, struct error *err)
{
	POOL_SCOPE;
	__attribute__((cleanup(descriptors_close))) struct descriptors fds = DESCRIPTORS_NONE;
	autoclose int start = -1;

	TRY(take_descriptors(run, *peer, &fds, err));
	TRY(drain_check(&run->state, err));
	if (!execs->count)
		execs->dropped = packet_filter_dropped(run->egress.netns.filter);
	if (execs->count == EXECS_MOST)
		return fail(err, "%d commands are being started in the task already; try again",
			    EXECS_MOST);
	run->egress.log.probe_names[0] = run->witnesses.targets.unlisted_name;
	run->egress.log.probe_names[1] = run->witnesses.targets.guarded_name;
	TRY(send_in(run, &fds, &start, err));
	execs->items[execs->count++] =
		(struct pending_exec){ .peer = take_fd(peer),
				       .start = take_fd(&start),
				       .order = take_fd(&fds.of[FD_ORDER]),
				       .deadline = clock_now() + SECONDS(PROBE_WAIT_SECONDS) };
	return 0;
}

int64_t execs_watch(const struct pending_execs *execs, struct pollfd *watched)
{
	for (size_t i = 0; i < execs->count; i++)
		watched[i] = (struct pollfd){ .fd = execs->items[i].start, .events = POLLRDHUP };
	return execs->count ? execs->items[0].deadline : NO_DEADLINE;
}

static int log_exec(const struct run *run, const struct command *order,
		    const struct findings *findings, struct error *err)
{
	strings names = { 0 };

	FOR_EACH (variable, order->variables)
		APPEND(names, pool_slice(*variable, strcspn(*variable, "=")));
	return audit(&run->state, "exec", run->id,
		     json_pack("{ss so so ss so so*}", "task", run->task.name, "command",
			       json_texts(order->words.items), "variables", json_texts(names.items),
			       "action", findings_block(findings) ? "refused" : "run", "verdicts",
			       findings_verdicts(findings), "details", findings_details(findings)),
		     err);
}

static int refuse(const struct findings *findings, struct error *err)
{
	json_auto_t *details = findings_details(findings);
	const char *wall = json_object_iter_key(json_object_iter(details));

	return fail_status(err, STATUS_WALL_OPEN, "the command was not started: %s %s: %s", wall,
			   finding_verdict(&findings->of[wall_index(wall)]),
			   json_peek_text(details, wall));
}

static int judge(struct run *run, const struct pending_exec *exec, bool is_too_late,
		 struct error *err)
{
	POOL_SCOPE;
	struct pollfd ended = { .fd = run->sandbox.control, .events = POLLIN };
	struct command order;
	struct findings findings;

	if (is_too_late || !run->sandbox.init || poll(&ended, 1, 0) != 0)
		return fail(err, "the task '%s' is not running; see 'cordon ps'", run->task.name);
	TRY(command_read(exec->order, &order, err));
	TRY(own_read_findings(exec->start, &findings, err));
	TRY(log_exec(run, &order, &findings, err));
	if (findings_block(&findings))
		return refuse(&findings, err);
	return secrets_deliver(run, exec->start, false, -1, err);
}

void execs_serve(struct run *run, struct pending_execs *execs, const struct pollfd *watched)
{
	size_t kept = 0;

	for (size_t i = 0; i < execs->count; i++) {
		struct pending_exec *exec = &execs->items[i];
		struct error answer = { 0 };

		if (!watched[i].revents && clock_now() < exec->deadline) {
			execs->items[kept++] = *exec;
			continue;
		}
		/* Before the start message, after which a packet is the command's. */
		if (!kept && i + 1 == execs->count)
			run->egress.dropped +=
				packet_filter_dropped(run->egress.netns.filter) - execs->dropped;
		judge(run, exec, execs->are_too_late, &answer);
		control_answer(exec->peer, &answer);
		close_fd(&exec->peer);
		close_fd(&exec->start);
		close_fd(&exec->order);
	}
	execs->count = kept;
}
