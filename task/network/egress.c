#include "task/network/egress.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/path.h"
#include "base/process.h"
#include "base/say.h"
#include "base/text.h"
#include "common/program.h"
#include "common/wait.h"
#include "netns/filter.h"
#include "netns/loopback.h"
#include "policy/plan/identity.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

#define PROXY_WAIT SECONDS(60)
/* Events may gather for this long, as waking for each would slow a busy proxy down. */
#define HEARING_INTERVAL 4

#define UNLOGGED "%s; the task has lost its network, as it must not go unlogged"

enum { EVENTS_A_TURN = 64 };

int egress_prepare(struct egress *egress, const struct policy *whole, struct error *err)
{
	const struct network_policy *policy = &whole->network;
	struct error trouble;

	egress->policy = network_policy_in_effect(whole);
	egress->names = names_of_rules(&egress->policy.rules);
	egress->began_open = egress->policy.rules.allow.count || egress->policy.rules.report;
	if (policy->none && (policy->published.count || policy->rules.host_ports.count))
		say("with --network none, --publish and --host-port have no effect");
	if (upstream_inherit(&egress->policy.upstream, &trouble) < 0)
		egress->warning =
			pool_format("%s, so it is not used (--upstream-proxy names another, "
				    "or none)",
				    trouble.text);
	if (egress->warning && egress->began_open)
		complain("%s", egress->warning);
	FOR_EACH (rule, egress->policy.rules.allow)
		if (text_equal(rule->host.name, "localhost"))
			say("--allow %s: " LOOPBACK_ADVICE, rule->text);
	FOR_EACH (rule, egress->policy.rules.brokered)
		if (host_is_loopback(&rule->host) && !egress->policy.rules.host_ports.count &&
		    (rule->host.address.family ||
		     !rules_find(egress->policy.rules.allow, &rule->host, rule->port)))
			say("host = %s: " LOOPBACK_ADVICE, rule->text);
	FOR_EACH (publication, egress->policy.published)
		TRY(ports_take(&egress->ports, *publication, err));
	return 0;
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
	return loopback_route(netns->routes,
			      egress->policy.rules.report
				      ? (rule_list){ everywhere, COUNT(everywhere) }
				      : egress->policy.rules.allow,
			      err);
}

static void close_listeners(struct egress *egress)
{
	FOR_EACH (listener, egress->netns.listeners)
		close_fd(listener);
}

/*
 * No other holder of `*file` can take the memory away, and no fork has a share in it. Only the
 * first `backed` bytes can be used until the file has grown.
 */
static void *share_memory(size_t size, size_t backed, int more_seals, int *file)
{
	*file = memfd_create("cordon", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (*file < 0 || ftruncate(*file, (off_t)backed) < 0)
		return NULL;

	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, *file, 0);

	if (memory == MAP_FAILED || madvise(memory, size, MADV_DONTFORK) < 0 ||
	    fcntl(*file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL | more_seals) < 0)
		return NULL;
	return memory;
}

static void copy_password(char line[AUTHORIZATION_MOST], const struct upstream_proxy *proxy)
{
	text_copy(line, AUTHORIZATION_MOST, proxy->url.text ? proxy->authorization : "");
}

void egress_give_passwords(struct egress *egress)
{
	if (egress->has_given_passwords)
		return;
	copy_password(egress->share->for_tunnels, &egress->policy.upstream.for_tunnels);
	copy_password(egress->share->for_plain_http, &egress->policy.upstream.for_plain_http);
	egress->has_given_passwords = true;
}

int egress_start(struct egress *egress, int broker, struct error *err)
{
	struct egress_order order = { .id = identity_choose().host,
				      .rules = egress->policy.rules,
				      .upstream = egress->policy.upstream,
				      .names = egress->names.by_number };
	autoclose int events = -1;
	autoclose int resolver = -1;
	autoclose int share = -1;

	if (egress->policy.none)
		return 0;
	/* It starts on demand, by when cordon may have been upgraded. */
	TRY(program_hold(RESOLVER_PROGRAM, err));
	/* With no room for a rule yet, as a file in memory counts against `ulimit -f` too. */
	egress->policy.rules.added =
		share_memory(sizeof(struct added_rules), offsetof(struct added_rules, items),
			     F_SEAL_FUTURE_WRITE, &egress->added_rules);
	egress->share =
		share_memory(sizeof *egress->share, sizeof *egress->share, F_SEAL_GROW, &share);
	if (!egress->policy.rules.added || !egress->share ||
	    channel_open(&egress->events, &events) < 0 ||
	    channel_open(&egress->questions, &resolver) < 0)
		return fail_errno(err, "cannot start the proxy");
	if (egress->began_open)
		egress_give_passwords(egress);

	autoclose int file = egress_order_write(&order, err);
	const struct spawn how = {
		DESCRIPTORS(-1, -1, -1, file, events, resolver, egress->added_rules, share, broker),
		.death_signal = SIGKILL,
	};

	TRY(file);
	TRY(egress->proxy = program_start_own(PROXY_PROGRAM, how, err));
	return 0;
}

int egress_connect(struct egress *egress, int *handover, struct error *err)
{
	if (egress->policy.none)
		return 0;
	TRY(lead_to_proxy(egress, err));
	egress->ports.to_init = take_fd(handover);
	/* A proxy that has ended has left its reason for egress_await_proxy(). */
	if ((channel_send_fds(egress->events, egress->netns.listeners.items,
			      egress->netns.listeners.count) < 0 ||
	     ports_hand_over(&egress->ports, egress->events) < 0) &&
	    errno != EPIPE && errno != ECONNRESET)
		return fail_errno(err, "cannot hand the listeners to the proxy");
	/* They must close when the proxy ends. */
	close_listeners(egress);
	return 0;
}

int egress_await_proxy(struct egress *egress, struct error *err)
{
	if (egress->policy.none)
		return 0;
	if (!wait_readable(egress->events, PROXY_WAIT) ||
	    channel_receive(egress->events, err, sizeof *err) < 0)
		return fail(err, "the proxy did not start");
	error_end_texts(err);
	return err->status == 0 ? 0 : -1;
}

static struct egress_order order_resolver(const struct egress *egress)
{
	static const char *const settings[] = { "RES_OPTIONS", "LOCALDOMAIN", "HOSTALIASES" };
	const char *const private[] = { caller()->home, caller()->account_home,
					state_whole(egress->log.state), "/run/user" };
	struct egress_order order = { .id = identity_choose().host,
				      .rules = egress->policy.rules,
				      .upstream = egress->policy.upstream };

	for (size_t i = 0; i < COUNT(settings); i++)
		if (getenv(settings[i]))
			APPEND(order.variables,
			       pool_format("%s=%s", settings[i], getenv(settings[i])));
	for (size_t i = 0; i < COUNT(private); i++) {
		const char *real = private[i] ? path_resolve(private[i]) : NULL;

		/* That is the home of an account that has none. */
		if (real && !text_equal(real, "/"))
			APPEND(order.hidden, real);
	}
	return order;
}

void egress_start_resolver(void *context)
{
	struct egress *egress = context;
	struct egress_order order = order_resolver(egress);
	struct error err;
	autoclose int file = egress_order_write(&order, &err);
	const struct spawn how = {
		DESCRIPTORS(-1, -1, STDERR_FILENO, file, egress->questions, egress->added_rules),
		.death_signal = SIGKILL,
	};

	if (file < 0 || (egress->resolver = program_start_own(RESOLVER_PROGRAM, how, &err)) < 0)
		complain_of(&err);
	/* Should there be no resolver, the proxy sees this channel close, and ends. */
	close_fd(&egress->questions);
}

/* The proxy reads hostile bytes, so what it sends is checked too. */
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
		complain(UNLOGGED, err.text);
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
	return listening ? egress_log_due(&egress->log) : egress->next_hearing;
}

void egress_serve(struct egress *egress, const struct pollfd watched[2])
{
	struct error err;
	int taken = 0;

	if (clock_now() >= egress_log_due(&egress->log) &&
	    egress_log_flush(&egress->log, &err) < 0) {
		complain(UNLOGGED, err.text);
		end_processes(egress);
	}
	if (watched[1].revents)
		egress_start_resolver(egress);
	if (!watched[0].revents)
		return;
	while (take_event(egress) && ++taken < EVENTS_A_TURN && wait_readable(egress->events, 0))
		;
	egress->next_hearing = taken < EVENTS_A_TURN ? clock_now() + HEARING_INTERVAL : 0;
}

/* Whatever the proxy has written, the result fits a signed number in the log. */
static uint64_t read_count(_Atomic uint64_t *count, uint64_t start)
{
	return (atomic_load_explicit(count, memory_order_relaxed) - start) & INT64_MAX;
}

struct traffic egress_traffic(const struct egress *egress)
{
	if (!egress->share)
		return (struct traffic){ 0 };
	return (struct traffic){ read_count(&egress->share->sent, egress->of_probes.sent),
				 read_count(&egress->share->received, egress->of_probes.received) };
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
	close_listeners(egress);
	ports_close(&egress->ports);
	close_fd(&egress->added_rules);
	close_fd(&egress->netns.routes);
	close_fd(&egress->netns.filter);
}
