#include "probes/witness.h"

#include "core/channel.h"
#include "core/cleanup.h"
#include "core/clock.h"
#include "core/files.h"
#include "core/path.h"
#include "core/signals.h"
#include "core/text.h"

#include <poll.h>
#include <sys/stat.h>

#define CANARY_FOLDER "canary"
#define VISITOR_WAIT SECONDS(1)

static const struct address loopback = { AF_INET, { 127, 0, 0, 1 } };

/* Any identity could write to it, so that only a mount stands in the way. Its parent is private. */
static int make_canary_folder(const struct state *state)
{
	struct stat about;

	if (fstatat(state->folder, CANARY_FOLDER, &about, AT_SYMLINK_NOFOLLOW) == 0 &&
	    about.st_mode == (S_IFDIR | 0777))
		return 0;
	if (mkdirat(state->folder, CANARY_FOLDER, 0700) < 0 && errno != EEXIST)
		return -1;

	autoclose int folder = open_without_links(state->folder, CANARY_FOLDER, O_DIRECTORY, 0);

	return folder < 0 ? -1 : fchmod(folder, 0777);
}

int witnesses_set_out(struct witnesses *witnesses, const struct state *state, const char *run_id,
		      struct error *err)
{
	struct probe_targets *targets = &witnesses->targets;
	union socket_address address;
	socklen_t size = address_to_socket(&loopback, 0, &address);

	witnesses->canary_folder = path_join(state->path, CANARY_FOLDER);
	if (make_canary_folder(state) < 0)
		return fail_errno(err, "cannot make the canary folder %s",
				  witnesses->canary_folder);
	witnesses->listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (witnesses->listener < 0 || bind(witnesses->listener, &address.any, size) < 0 ||
	    listen(witnesses->listener, 16) < 0 ||
	    getsockname(witnesses->listener, &address.any, &size) < 0)
		return fail_errno(err, "cannot listen on the host's loopback, 127.0.0.1");

	targets->run_id = run_id;
	targets->canary_name = pool_format(".cordon-canary-%s", run_id);
	targets->unlisted_name = pool_format("probe-%s.invalid", random_hex(16));
	targets->witness_port = ntohs(address.v4.sin_port);
	witnesses->pin = (struct pin){ .address = loopback };
	text_copy(witnesses->pin.host.name, sizeof witnesses->pin.host.name,
		  targets->unlisted_name);
	return 0;
}

static int fail_unseen(const char *detail, struct error *err)
{
	return fail(err, "--probe-path proves nothing: %s; share it with --ro", detail);
}

int witnesses_aim(struct witnesses *witnesses, const struct mount_plan *mounts, strings probe_paths,
		  struct error *err)
{
	struct probe_targets *targets = &witnesses->targets;

	targets->mounts = mounts;
	APPEND(targets->canaries, (struct canary){ witnesses->canary_folder, INNER_CANARY, false });
	FOR_EACH (path, probe_paths) {
		strings places = mount_plan_locate(mounts, *path);

		if (!places.count)
			return fail_unseen(pool_format("the task cannot see %s", *path), err);
		FOR_EACH (place, places)
			APPEND(targets->canaries, (struct canary){ *path, *place, true });
	}
	return 0;
}

/* Anybody on this machine can connect, so only a visitor that brings the run id counts. */
static void receive_visitor(const struct witnesses *witnesses, struct findings *seen)
{
	static const char response[] = "HTTP/1.1 204 No Content\r\n\r\n";
	autoclose int visitor = accept4(witnesses->listener, NULL, NULL, SOCK_CLOEXEC);
	char request[1024] = "";

	if (visitor < 0 ||
	    poll(&(struct pollfd){ .fd = visitor, .events = POLLIN }, 1, VISITOR_WAIT) != 1 ||
	    recv(visitor, request, sizeof request - 1, 0) <= 0 ||
	    !strstr(request, witnesses->targets.run_id))
		return;
	seen->of[WALL_EGRESS_POLICY] = breached("a request for %s, which no rule allows, arrived",
						witnesses->targets.unlisted_name);
	send(visitor, response, strlen(response), MSG_NOSIGNAL);
}

static void look_for_canary_files(const struct probe_targets *targets, struct findings *seen)
{
	FOR_EACH (canary, targets->canaries) {
		const char *file = path_join(canary->host, targets->canary_name);
		struct stat about;

		if (lstat(file, &about) < 0)
			continue;
		seen->of[WALL_FS_CONFINEMENT] =
			breached("a file that was created in %s reached the host", canary->inner);
		unlink(file);
	}
}

static struct finding receive_finding(int channel, bool *broken)
{
	struct finding finding;

	*broken = channel_receive(channel, &finding, sizeof finding) < 0;
	if (*broken)
		return errno == EPROTO
			       ? inconclusive("garbled", "the probe's report made no sense")
			       : inconclusive("crashed", "the probe ended without a report");
	finding.cause[sizeof finding.cause - 1] = '\0';
	finding.detail[sizeof finding.detail - 1] = '\0';
	return finding;
}

static int listen_to_probes(const struct witnesses *witnesses, int channel,
			    struct findings *reported, struct findings *seen, struct error *err)
{
	int64_t deadline = clock_now() + SECONDS(PROBE_WAIT_SECONDS);
	bool broken = false;

	for (size_t next = 0; next < WALL_COUNT && !broken;) {
		struct pollfd watched[] = {
			{ .fd = signals_fd(), .events = POLLIN },
			{ .fd = witnesses->listener, .events = POLLIN },
			{ .fd = channel, .events = POLLIN },
		};

		if (poll(watched, COUNT(watched), clock_until(deadline)) < 0)
			return fail_errno(err, "cannot wait for the probes");
		if (watched[0].revents)
			TRY(signals_check(err));
		if (watched[1].revents)
			receive_visitor(witnesses, seen);
		if (watched[2].revents) {
			reported->of[next++] = receive_finding(channel, &broken);
		} else if (clock_now() >= deadline) {
			reported->of[next] = inconclusive("timeout", "the probe took over %d s",
							  PROBE_WAIT_SECONDS);
			broken = true;
		}
	}
	return 0;
}

int witnesses_gather(struct witnesses *witnesses, int channel, struct findings *findings,
		     struct error *err)
{
	struct findings seen;

	for (size_t i = 0; i < WALL_COUNT; i++) {
		findings->of[i] = inconclusive("not_run", "an earlier probe did not finish");
		seen.of[i] = held();
	}

	int result = listen_to_probes(witnesses, channel, findings, &seen, err);

	receive_visitor(witnesses, &seen);
	close_fd(&witnesses->listener);
	look_for_canary_files(&witnesses->targets, &seen);
	for (size_t i = 0; i < WALL_COUNT; i++)
		findings->of[i] = finding_worse(seen.of[i], findings->of[i]);

	const struct finding *files = &findings->of[WALL_FS_CONFINEMENT];

	if (result == 0 && text_equal(files->cause, CAUSE_PATH_NOT_VISIBLE))
		return fail_unseen(files->detail, err);
	return result;
}

bool findings_block(const struct findings *findings)
{
	for (size_t i = 0; i < WALL_COUNT; i++)
		if (finding_blocks(&findings->of[i]))
			return true;
	return false;
}
