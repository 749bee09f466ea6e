#include "task/probing/witness.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/inner.h"
#include "base/path.h"
#include "base/process.h"
#include "base/signals.h"
#include "base/text.h"
#include "common/wait.h"

#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/un.h>

#define WAIT_SLICE SECONDS(1)
#define VISITOR_WAIT SECONDS(1)
#define TERM_GRACE SECONDS(30)

enum { TOKEN_DIGITS = 24, PORT_TRIES = 64, MESSAGES_MOST = 64 };

static bool is_spoken_for(uint16_t port, const struct egress_rules *rules)
{
	if (rules)
		FOR_EACH (rule, rules->allow)
			if (rule->port == port)
				return true;
	return port == PROXY_PORT || (rules && ports_contain(rules->host_ports, port));
}

static int open_ports(struct witnesses *witnesses, enum probe_mode mode,
		      const struct egress_rules *rules)
{
	struct probe_targets *targets = &witnesses->targets;
	const struct address where =
		mode == PROBE_OWN ? address_loopback : (struct address){ .family = AF_INET };
	int tries = 0;

	do {
		close_fd(&witnesses->tcp);
		targets->tcp_port = 0;
		witnesses->tcp = address_open_port(&where, SOCK_STREAM, &targets->tcp_port);
		TRY(witnesses->tcp);
	} while (is_spoken_for(targets->tcp_port, rules) && ++tries < PORT_TRIES);
	APPEND(witnesses->datagrams, address_open_port(&where, SOCK_DGRAM, &targets->udp_port));
	return witnesses->datagrams.items[0];
}

static int open_unix(struct witnesses *witnesses, const char *name, const char *inner)
{
	autoclose int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct sockaddr_un address;

	if (fd < 0 || bind(fd, (struct sockaddr *)&address, unix_address(name, &address)) < 0)
		return -1;
	APPEND(witnesses->datagrams, take_fd(&fd));
	APPEND(witnesses->targets.sockets, inner);
	return 0;
}

int witnesses_set_out(struct witnesses *witnesses, enum probe_mode mode, const char *run_id,
		      const struct egress_rules *rules, struct error *err)
{
	struct probe_targets *targets = &witnesses->targets;
	const char *abstract = pool_format("@cordon-witness-%s", run_id);

	witnesses->seen = findings_all(held());
	witnesses->tcp = -1;
	*targets = (struct probe_targets){
		.run_id = run_id,
		.token = random_hex(TOKEN_DIGITS),
		.sibling = getpid(),
		.pid_namespace = namespace_of_self("pid"),
		.network_namespace = namespace_of_self("net"),
	};
	witnesses->bait = open("/dev/null", O_RDONLY);
	if (witnesses->bait < 0 || setenv(CANARY_VARIABLE, "worthless", 1) < 0)
		return fail_errno(err, "cannot set out the canaries");
	if (open_ports(witnesses, mode, rules) < 0)
		return fail_errno(err, "cannot listen on the host's loopback, 127.0.0.1");
	if (open_unix(witnesses, abstract, abstract) < 0)
		return fail_errno(err, "cannot open a Unix socket");
	return 0;
}

/* Through a descriptor, as the path can be too long. It stays open to keep that name true. */
static int furnish(struct witnesses *witnesses, int folder, const char *inner)
{
	TRY(open_unix(witnesses, pool_format("/proc/self/fd/%d/" WITNESS_SOCKET, folder),
		      path_join(inner, WITNESS_SOCKET)));
	/*
	 * This one is bound under another name, so that /proc/net/unix does not lead to it. Nor
	 * does that lead to a socket with a relative path, or to one of another network namespace.
	 */
	TRY(open_unix(witnesses, pool_format("/proc/self/fd/%d/new", folder),
		      path_join(inner, WITNESS_UNLISTED_SOCKET)));
	TRY(renameat(folder, "new", folder, WITNESS_UNLISTED_SOCKET));
	return mkfifoat(folder, WITNESS_FIFO, 0666);
}

void witnesses_clear_folder(int parent, const char *name)
{
	const char *const entries[] = { WITNESS_SOCKET, WITNESS_UNLISTED_SOCKET, WITNESS_FIFO };

	for (size_t i = 0; i < COUNT(entries); i++)
		unlinkat(parent, path_join(name, entries[i]), 0);
}

int witnesses_add_folder(struct witnesses *witnesses, const char *path, const char *inner,
			 mode_t mode, struct error *err)
{
	/* So that only a wall, and no permission, stands between a probe and these. */
	mode_t mask = umask(0);
	int folder = mkdir(path, mode) < 0 ? -1 : open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	int result = folder < 0 ? -1 : furnish(witnesses, folder, inner);

	umask(mask);
	if (result < 0)
		return fail_errno(err, "cannot make the canary folder %s", path);
	APPEND(witnesses->targets.canaries,
	       (struct place){ inner, path,
			       .role = text_equal(path, inner) ? PLACE_MAY_BE_ABSENT
							       : PLACE_SHARED });
	return 0;
}

/* Anybody on this machine can reach a witness, so only a message with the token counts. */
static bool hear(struct witnesses *witnesses, int fd)
{
	char message[2048];
	ssize_t size = recv(fd, message, sizeof message, MSG_DONTWAIT);

	for (size_t i = 0; size > 0 && i < WALL_COUNT; i++) {
		char mark[TOKEN_DIGITS + 64] = "";

		text_append(mark, sizeof mark, "%s/%s", witnesses->targets.token, walls[i].name);
		if (memmem(message, (size_t)size, mark, strlen(mark)))
			witnesses->seen.of[i] =
				breached("a witness outside received the probe's message");
	}
	return size >= 0;
}

static bool receive_visitor(struct witnesses *witnesses)
{
	static const char response[] = "HTTP/1.1 204 No Content\r\n\r\n";
	autoclose int visitor = accept4(witnesses->tcp, NULL, NULL, SOCK_CLOEXEC);

	if (visitor >= 0 && wait_readable(visitor, VISITOR_WAIT) && hear(witnesses, visitor))
		send(visitor, response, strlen(response), MSG_NOSIGNAL);
	return visitor >= 0;
}

int witnesses_wait(struct witnesses *witnesses, struct pollfd awaited, int64_t deadline,
		   struct poll_callback *callback, struct error *err)
{
	for (;;) {
		struct pollfd watched[] = {
			awaited,
			{ .fd = signals_fd(), .events = POLLIN },
			{ .fd = witnesses->tcp, .events = POLLIN },
			{ .fd = callback ? callback->fd : -1, .events = POLLIN },
		};

		int64_t before = clock_now();

		if (poll(watched, COUNT(watched), WAIT_SLICE) < 0)
			return fail_errno(err, "cannot wait for the probes");
		/*
		 * Time in which this process was stopped or frozen is not the probes' to answer
		 * for.
		 */
		if (deadline != NO_DEADLINE && clock_now() - before > 2 * WAIT_SLICE)
			deadline += clock_now() - before;
		if (watched[1].revents)
			TRY(signals_check(err));
		if (watched[0].revents)
			return 1;
		if (watched[2].revents)
			receive_visitor(witnesses);
		if (callback && watched[3].revents) {
			callback->fd = -1;
			callback->run(callback->context);
		}
		if (clock_now() >= deadline)
			return 0;
	}
}

int witnesses_attend(struct witnesses *witnesses, pid_t child, int64_t deadline, struct error *err)
{
	autoclose int handle = process_open(child);
	int ended = handle < 0 ? fail_errno(err, "cannot wait for the sandbox")
			       : witnesses_wait(witnesses,
						(struct pollfd){ .fd = handle, .events = POLLIN },
						deadline, NULL, err);

	if (ended <= 0) {
		kill(child, SIGTERM);
		if (!wait_readable(handle, TERM_GRACE))
			kill(child, SIGKILL);
	}

	int status = process_wait(child);

	return ended < 0 ? -1 : status;
}

static void look_for_canary_files(struct witnesses *witnesses, places list, const char *wall)
{
	FOR_EACH (place, list) {
		const char *file = path_join(place->host, targets_canary_file(&witnesses->targets));

		if (!file_mode(AT_FDCWD, file, AT_SYMLINK_NOFOLLOW))
			continue;
		witnesses->seen.of[wall_index(wall)] =
			breached("a file that was created in %s reached the host", place->inner);
		unlink(file);
	}
}

void witnesses_testify(struct witnesses *witnesses, struct findings *findings)
{
	for (int i = 0; i < MESSAGES_MOST && receive_visitor(witnesses); i++)
		;
	FOR_EACH (fd, witnesses->datagrams)
		for (int i = 0; i < MESSAGES_MOST && hear(witnesses, *fd); i++)
			;
	close_fd(&witnesses->bait);
	unsetenv(CANARY_VARIABLE);
	look_for_canary_files(witnesses, witnesses->targets.canaries, "fs_confinement");
	look_for_canary_files(witnesses, witnesses->targets.git, "git_readonly");
	/* Where both tell of a breach, the probe knows better what it tried. */
	for (size_t i = 0; i < WALL_COUNT; i++)
		findings->of[i] = finding_worse(findings->of[i], witnesses->seen.of[i]);
}
