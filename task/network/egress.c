#include "task/network/egress.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/process.h"
#include "base/say.h"
#include "base/text.h"
#include "helpers/resolver/resolver.h"
#include "netns/filter.h"
#include "netns/loopback.h"
#include "seccomp/privileges.h"
#include "task/network/publish.h"
#include <signal.h>
#include <sys/mman.h>

#define PROXY_WAIT SECONDS(60)
/* Events may gather for this long, as waking for each would slow a busy proxy down. */
#define HEARING_INTERVAL 4

enum { EVENTS_A_TURN = 64 };

/* A child of the supervisor that keeps nothing of the caller's, and of root's not even the uid. */
static int detach(const struct egress *egress, const struct identity *identity, pid_t supervisor,
		  const int *kept, size_t count, struct error *err)
{
	autoclose int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	for (int fd = 0; fd < 3; fd++)
		if (dup2(null, fd) < 0)
			return fail_errno(err, "cannot close the caller's streams");
	close_fd(&null);
	if (process_close_others(kept, count) < 0)
		return fail_errno(err, "cannot close the caller's descriptors");
	if (mprotect(egress->policy.rules.added, sizeof(struct added_rules), PROT_READ) < 0)
		return fail_errno(err, "cannot protect the rules");
	TRY(privileges_leave_root(identity->host, err));
	if (process_die_with(supervisor, SIGKILL) < 0)
		return fail_errno(err, "cannot tie the process to its supervisor");
	return 0;
}

int egress_prepare(struct egress *egress, const struct network_policy *policy, struct error *err)
{
	struct error trouble;

	egress->policy = network_policy_in_effect(policy);
	egress->names = names_of_rules(&egress->policy.rules);
	if (policy->none && (policy->published.count || policy->rules.host_ports.count))
		say("with --network none, --publish and --host-port have no effect");
	if (upstream_inherit(&egress->policy.upstream, &trouble) < 0)
		egress->warning =
			pool_format("%s, so it is not used (--upstream-proxy names another, "
				    "or none)",
				    trouble.text);
	if (egress->warning && (egress->policy.rules.allow.count || egress->policy.rules.report))
		complain("%s", egress->warning);
	FOR_EACH (rule, egress->policy.rules.allow)
		if (text_equal(rule->host.name, "localhost"))
			say("--allow %s: " LOOPBACK_ADVICE, rule->text);
	FOR_EACH (rule, egress->policy.rules.brokered)
		if (rule->host.address.family && host_is_loopback(&rule->host) &&
		    !egress->policy.rules.host_ports.count)
			say("host = %s: " LOOPBACK_ADVICE, rule->text);
	return publish_ports(&egress->policy, &egress->doors, err);
}

static int lead_to_proxy(struct egress *egress, struct error *err)
{
	struct rule everywhere[] = { { RULE_NETWORK, .host.address.family = AF_INET,
				       .text = "IPv4" },
				     { RULE_NETWORK, .host.address.family = AF_INET6 } };
	const struct netns *netns = &egress->netns;

	/* Without it the task can reach less, never more. */
	if (packet_filter_divert(netns->filter, netns->listeners.items[0]) < 0)
		complain(
			"only programs that honour http_proxy can reach the network, as the kernel "
			"refused a tproxy rule (%s); try 'sudo modprobe nft_tproxy'",
			strerror(errno));
	FOR_EACH (listener, netns->listeners)
		APPEND(egress->doors, (struct door){ *listener });
	return loopback_route(netns->routes,
			      egress->policy.rules.report
				      ? (rule_list){ everywhere, COUNT(everywhere) }
				      : egress->policy.rules.allow,
			      err);
}

static _Noreturn void become_proxy(const struct egress *egress, const struct identity *identity,
				   pid_t supervisor, struct proxy_channels channels)
{
	LIST(int) kept = { 0 };
	struct error err;

	APPEND(kept, channels.events);
	APPEND(kept, channels.resolver);
	APPEND(kept, channels.inside);
	APPEND(kept, channels.broker);
	FOR_EACH (door, channels.doors)
		APPEND(kept, door->listener);
	if (detach(egress, identity, supervisor, kept.items, kept.count, &err) == 0)
		proxy_serve(&egress->policy, egress->names, channels, &err);
	channel_send(channels.events, &err, sizeof err);
	_exit(STATUS_FAILED);
}

static void close_doors(struct egress *egress)
{
	FOR_EACH (door, egress->doors)
		close_fd(&door->listener);
}

static void *share_memory(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

int egress_start(struct egress *egress, const struct identity *identity, int handover, int broker,
		 struct error *err)
{
	autoclose int events = -1;
	autoclose int resolver = -1;
	pid_t supervisor = getpid();

	if (egress->policy.none)
		return 0;
	TRY(lead_to_proxy(egress, err));
	/* Only now, so that init has no share in them. */
	egress->policy.rules.added = share_memory(sizeof(struct added_rules));
	egress->meter = share_memory(sizeof(struct meter));
	if (!egress->policy.rules.added || !egress->meter ||
	    channel_open(&egress->events, &events) < 0 ||
	    channel_open(&egress->questions, &resolver) < 0 || (egress->proxy = fork()) < 0)
		return fail_errno(err, "cannot start the proxy");
	if (egress->proxy == 0)
		become_proxy(
			egress, identity, supervisor,
			(struct proxy_channels){ events, resolver,
						 egress->policy.published.count ? handover : -1,
						 broker, egress->doors, egress->meter });
	/* They must close when the proxy ends. */
	close_doors(egress);
	return 0;
}

int egress_await_proxy(struct egress *egress, struct error *err)
{
	if (egress->policy.none)
		return 0;
	if (poll(&(struct pollfd){ .fd = egress->events, .events = POLLIN }, 1, PROXY_WAIT) != 1 ||
	    channel_receive(egress->events, err, sizeof *err) < 0)
		return fail(err, "the proxy did not start");
	error_end_texts(err);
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
		if (detach(egress, &identity, supervisor, &egress->questions, 1, &err) < 0)
			_exit(STATUS_FAILED);
		resolver_serve(&egress->policy, egress->questions);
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
	egress->dropped = packet_filter_dropped(egress->netns.filter);
	egress->of_probes = egress_traffic(egress);
}

int64_t egress_watch(const struct egress *egress, struct pollfd watched[2])
{
	bool listening = clock_now() >= egress->next_hearing;

	watched[0] = (struct pollfd){ .fd = listening ? egress->events : -1, .events = POLLIN };
	watched[1] = (struct pollfd){ .fd = egress->questions, .events = POLLIN };
	return listening ? NO_DEADLINE : egress->next_hearing;
}

void egress_serve(struct egress *egress, const struct pollfd watched[2])
{
	struct pollfd more = { .fd = egress->events, .events = POLLIN };
	int taken = 0;

	if (watched[1].revents)
		egress_start_resolver(egress);
	if (!watched[0].revents)
		return;
	while (take_event(egress) && ++taken < EVENTS_A_TURN && poll(&more, 1, 0) == 1)
		;
	egress->next_hearing = taken < EVENTS_A_TURN ? clock_now() + HEARING_INTERVAL : 0;
}

/* Whatever the proxy has written, the result fits a signed number in the log. */
static uint64_t read_count(byte_count *count, uint64_t start)
{
	return (atomic_load_explicit(count, memory_order_relaxed) - start) & INT64_MAX;
}

struct traffic egress_traffic(const struct egress *egress)
{
	if (!egress->meter)
		return (struct traffic){ 0 };
	return (struct traffic){ read_count(&egress->meter->sent, egress->of_probes.sent),
				 read_count(&egress->meter->received, egress->of_probes.received) };
}

void egress_stop(struct egress *egress)
{
	struct error err;

	end_processes(egress);
	while (egress->events >= 0 && take_event(egress))
		;
	if (egress_log_flush(&egress->log, &err) < 0)
		complain_of(&err);

	uint64_t dropped = packet_filter_dropped(egress->netns.filter);

	egress->dropped = dropped > egress->dropped ? dropped - egress->dropped : 0;
	close_doors(egress);
	close_fd(&egress->netns.routes);
	close_fd(&egress->netns.filter);
}
