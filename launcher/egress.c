#include "launcher/egress.h"

#include "core/channel.h"
#include "core/cleanup.h"
#include "core/clock.h"
#include "core/files.h"
#include "core/process.h"
#include "core/say.h"
#include "core/text.h"
#include "proxy/proxy.h"
#include "proxy/resolver.h"

#include <grp.h>
#include <signal.h>

#define PROXY_WAIT SECONDS(60)

/* A child of the supervisor that keeps nothing of the caller's, and of root's not even the uid. */
static int detach(const struct identity *identity, pid_t supervisor, const int *kept, size_t count,
		  struct error *err)
{
	struct owner id = identity->host;
	autoclose int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	for (int fd = 0; fd < 3; fd++)
		if (dup2(null, fd) < 0)
			return fail_errno(err, "cannot close the caller's streams");
	close_fd(&null);
	if (process_close_others(kept, count) < 0)
		return fail_errno(err, "cannot close the caller's descriptors");
	if (identity->stranger &&
	    (setgroups(0, NULL) < 0 || setresgid(id.gid, id.gid, id.gid) < 0 ||
	     setresuid(id.uid, id.uid, id.uid) < 0))
		return fail_errno(err, "cannot give up root");
	if (process_die_with(supervisor, SIGKILL) < 0)
		return fail_errno(err, "cannot tie the process to its supervisor");
	return 0;
}

int egress_start(struct egress *egress, const struct identity *identity, int handover,
		 struct error *err)
{
	autoclose int events = -1;
	autoclose int resolver = -1;
	pid_t supervisor = getpid();

	if (channel_open(&egress->events, &events) < 0 ||
	    channel_open(&egress->questions, &resolver) < 0 || (egress->proxy = fork()) < 0)
		return fail_errno(err, "cannot start the proxy");
	if (egress->proxy > 0)
		return 0;
	if (detach(identity, supervisor, (int[]){ handover, events, resolver }, 3, err) == 0)
		proxy_serve(&egress->rules, (struct proxy_channels){ handover, events, resolver },
			    err);
	channel_send(events, err, sizeof *err);
	_exit(STATUS_FAILED);
}

int egress_await_proxy(struct egress *egress, struct error *err)
{
	if (poll(&(struct pollfd){ .fd = egress->events, .events = POLLIN }, 1, PROXY_WAIT) != 1 ||
	    channel_receive(egress->events, err, sizeof *err) < 0)
		return fail(err, "the proxy did not start");
	return err->status == 0 ? 0 : -1;
}

void egress_start_resolver(void *context)
{
	struct egress *egress = context;
	struct identity identity = identity_choose();
	pid_t supervisor = getpid();
	struct error err;

	egress->resolver = fork();
	if (egress->resolver == 0) {
		if (detach(&identity, supervisor, &egress->questions, 1, &err) < 0)
			_exit(STATUS_FAILED);
		resolver_serve(&egress->rules, egress->questions);
	}
	/* Should there be no resolver, the proxy sees this channel close, and ends. */
	close_fd(&egress->questions);
}

/* The proxy reads hostile bytes, so its word is checked like anybody's. */
static int receive_event(const struct egress *egress, struct egress_event *event)
{
	TRY(channel_receive(egress->events, event, sizeof *event));
	event->host[sizeof event->host - 1] = '\0';
	event->detail[sizeof event->detail - 1] = '\0';
	return (unsigned)event->reason < REASON_COUNT ? 0 : -1;
}

static void end_processes(struct egress *egress)
{
	process_end(&egress->proxy);
	process_end(&egress->resolver);
	close_fd(&egress->questions);
}

/* Returns false once no more events can come. */
static bool take_event(struct egress *egress)
{
	struct egress_event event;
	struct error err;

	if (receive_event(egress, &event) < 0) {
		if (egress->proxy)
			complain("the proxy has ended, so the task has lost its network");
	} else if (egress_log_event(&egress->log, &event, &err) < 0) {
		complain("%s; the task has lost its network, as it must not go unlogged", err.text);
	} else {
		return true;
	}
	end_processes(egress);
	close_fd(&egress->events);
	return false;
}

void egress_forget(struct egress *egress)
{
	struct egress_event event;

	while (recv(egress->events, &event, sizeof event, MSG_DONTWAIT) > 0)
		;
}

void egress_watch(const struct egress *egress, struct pollfd watched[2])
{
	watched[0] = (struct pollfd){ .fd = egress->events, .events = POLLIN };
	watched[1] = (struct pollfd){ .fd = egress->questions, .events = POLLIN };
}

void egress_serve(struct egress *egress, const struct pollfd watched[2])
{
	if (watched[1].revents)
		egress_start_resolver(egress);
	if (watched[0].revents)
		take_event(egress);
}

void egress_stop(struct egress *egress)
{
	struct error err;

	end_processes(egress);
	while (egress->events >= 0 && take_event(egress))
		;
	if (egress_log_flush(&egress->log, &err) < 0)
		complain_of(&err);
}
