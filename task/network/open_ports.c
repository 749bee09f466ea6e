/*
 * What the setup process does inside for the launch's ports, a child of the supervisor does for
 * later ones: it enters the task's network, as the owner of its user namespace may. It joins no
 * other namespace, so the task cannot see it, and nobody inside gains a power.
 */
#include "task/network/open_ports.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/files.h"
#include "base/say.h"
#include "base/text.h"
#include "common/child.h"
#include "helpers/proxy/decision.h"
#include "task/audit/audit.h"

#include <linux/nsfs.h>
#include <linux/sockios.h>
#include <sched.h>
#include <sys/ioctl.h>

#define BOTH_WAYS "port %u inside cannot be both published and a --host-port"

static int enter_network(const struct egress *egress, struct error *err)
{
	autoclose int network = ioctl(egress->netns.routes, SIOCGSKNS);
	autoclose int user = network < 0 ? -1 : ioctl(network, NS_GET_USERNS);

	if (user < 0 || setns(user, CLONE_NEWUSER) < 0 || setns(network, CLONE_NEWNET) < 0)
		return fail_errno(err, "cannot enter the task's network");
	return 0;
}

static int allow_low_ports(const struct egress *egress, struct error *err)
{
	TRY(enter_network(egress, err));
	if (write_setting("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0") < 0)
		return fail_errno(err, "cannot let the task listen on a port below 1024");
	return 0;
}

static int log_port(const struct run *run, const struct open_port *port, struct error *err)
{
	return audit(&run->state, "port", run->id,
		     json_pack("{ss ss si ss sI}", "task", run->task.name, "address",
			       port_address(port), "inner_port", port->asked.inner_port, "user",
			       caller()->name, "uid", (json_int_t)caller()->id.uid),
		     err);
}

static int note_ports(struct run *run, struct error *err)
{
	strings texts = { 0 };

	FOR_EACH (port, run->egress.ports.open)
		APPEND(texts, pool_format("%s->%u", port_address(port), port->asked.inner_port));
	return texts.count ? task_note(&run->task, NOTE(.ports = texts), err) : 0;
}

int run_announce_ports(struct run *run, struct error *err)
{
	/* The policy's lines in the log name the others. */
	FOR_EACH (port, run->egress.ports.open) {
		if (port->asked.port)
			continue;
		TRY(log_port(run, port, err));
		/* Docker's clients ask `port`, and some take any word here for a failure. */
		if (!run->invocation.order)
			say("the task's port %u is at %s", port->asked.inner_port,
			    port_address(port));
	}
	return note_ports(run, err);
}

static const struct open_port *find_open(const struct ports *ports, struct publication asked)
{
	FOR_EACH (port, ports->open)
		if (memcmp(&port->asked.address, &asked.address, sizeof asked.address) == 0 &&
		    (asked.port ? port->port == asked.port
				: port->asked.inner_port == asked.inner_port))
			return port;
	return NULL;
}

static int put_to_use(struct run *run, const struct open_port *port, struct error *err)
{
	struct egress *egress = &run->egress;

	TRY(log_port(run, port, err));
	if (port->asked.inner_port < IPPORT_RESERVED)
		TRY(IN_CHILD("the opening of low ports", allow_low_ports(egress, err), err));
	if (ports_hand_over(&egress->ports, egress->events) < 0)
		return fail_errno(err, "cannot hand the port to the proxy");
	return 0;
}

static int publish(struct run *run, struct publication asked, struct error *err)
{
	struct ports *ports = &run->egress.ports;

	if (ports->open.count >= PUBLICATIONS_MOST)
		return fail(err, "a task can publish at most %d ports", PUBLICATIONS_MOST);
	if (ports_contain(run->egress.policy.rules.host_ports, asked.inner_port))
		return fail(err, BOTH_WAYS, asked.inner_port);
	TRY(ports_take(ports, asked, err));
	if (put_to_use(run, &ports->open.items[ports->open.count - 1], err) < 0) {
		ports_drop_last(ports);
		return -1;
	}
	/* It is open and logged, whether or not the record can say so. */
	note_ports(run, IGNORED);
	return 0;
}

int run_publish(struct run *run, const char *value, struct error *err)
{
	const struct ports *ports = &run->egress.ports;
	struct publication asked;

	TRY(widen_check(&run->egress, err));
	TRY(publication_parse(value, &asked, err));

	const struct open_port *port = find_open(ports, asked);

	if (port && port->asked.inner_port != asked.inner_port)
		return fail(err, "port %u of the host is published already", port->port);
	if (!port)
		TRY(publish(run, asked, err));
	*err = (struct error){ 0 };
	text_copy(err->text, sizeof err->text,
		  port_address(port ?: &ports->open.items[ports->open.count - 1]));
	return 0;
}

static int check_host_port(const struct run *run, uint16_t port, struct error *err)
{
	struct egress_rules rules = run->egress.policy.rules;

	FOR_EACH (open, run->egress.ports.open)
		if (open->asked.inner_port == port)
			return fail(err, BOTH_WAYS, port);
	/* The probes of each exec must find it out of reach. */
	if (port == run->witnesses.targets.tcp_port)
		return fail(err, "cordon itself listens on port %u of the host; choose another",
			    port);
	rules.host_ports = (port_list){ &port, 1 };

	struct decision decision = decide_host(&rules, &(struct host){ "localhost" }, port);

	if (decision.reason == REASON_DENY_RULE)
		return fail(err, "the task's rule --deny %s cannot be lifted", decision.detail);
	return 0;
}

/* Those that are new. */
static int read_host_ports(const struct run *run, const char *list, port_list *ports,
			   struct error *err)
{
	port_list known = run->egress.policy.rules.host_ports;
	uint16_t port;

	FOR_EACH (word, text_words(list)) {
		TRY(inner_port_parse(*word, &port, err));
		TRY(check_host_port(run, port, err));
		if (!ports_contain(known, port) && !ports_contain(*ports, port))
			APPEND(*ports, port);
	}
	if (known.count + ports->count > HOST_PORTS_MOST)
		return fail(err, "a task can have at most %d host ports", HOST_PORTS_MOST);
	return 0;
}

struct listeners {
	int fds[2 * HOST_PORTS_MOST];
	int count;
};

static void close_listeners(struct listeners *listeners)
{
	while (listeners->count > 0)
		close_fd(&listeners->fds[--listeners->count]);
}

/* In the child, which sends the listeners out on `channel`. */
static int listen_inside(const struct egress *egress, port_list ports, int channel,
			 struct error *err)
{
	const struct address addresses[] = { address_loopback, address_loopback_v6 };
	struct listeners made = { 0 };

	TRY(enter_network(egress, err));
	FOR_EACH (port, ports) {
		for (size_t i = 0; i < COUNT(addresses); i++) {
			int fd = address_open_port(&addresses[i], SOCK_STREAM, port);

			if (fd >= 0)
				made.fds[made.count++] = fd;
			else if (errno == EADDRINUSE)
				return fail(err,
					    "the task uses its own port %u; stop what has it there",
					    *port);
			else if (addresses[i].family == AF_INET)
				return fail_errno(err, "cannot listen on port %u inside", *port);
		}
	}
	if (channel_send_fds(channel, made.fds, (size_t)made.count) < 0)
		return fail_errno(err, "cannot hand the listeners out");
	return 0;
}

static int log_host_ports(const struct run *run, port_list ports, struct error *err)
{
	json_t *numbers = json_array();

	FOR_EACH (port, ports)
		json_array_append_new(numbers, json_integer(*port));
	return audit(&run->state, "allow", run->id,
		     json_pack("{ss s[] sb so ss sI}", "task", run->task.name, "rules", "private",
			       false, "host_ports", numbers, "user", caller()->name, "uid",
			       (json_int_t)caller()->id.uid),
		     err);
}

int run_add_host_ports(struct run *run, const char *list, struct error *err)
{
	__attribute__((cleanup(close_listeners))) struct listeners listeners = { 0 };
	struct egress *egress = &run->egress;
	autoclose int near = -1;
	autoclose int far = -1;
	port_list ports = { 0 };

	TRY(widen_check(egress, err));
	TRY(read_host_ports(run, list, &ports, err));
	if (!ports.count)
		return 0;
	if (channel_open(&near, &far) < 0)
		return fail_errno(err, "cannot make a channel");
	TRY(IN_CHILD("the opening of host ports", listen_inside(egress, ports, far, err), err));
	listeners.count = channel_receive_fds(near, listeners.fds, COUNT(listeners.fds));
	if (listeners.count < 0)
		return fail_errno(err, "cannot take the listeners over");
	TRY(log_host_ports(run, ports, err));
	UNSHARE(egress->policy.rules.host_ports);
	FOR_EACH (port, ports)
		APPEND(egress->policy.rules.host_ports, *port);
	for (int i = 0; i < listeners.count; i++) {
		uint16_t port = 0;

		address_of_socket(listeners.fds[i], &port);

		const struct addition addition = { .kind = ADDITION_HOST_PORT, .port = port };

		if (channel_send_with(egress->events, &addition, sizeof addition, &listeners.fds[i],
				      1) < 0)
			return fail_errno(err, "cannot hand the port to the proxy");
	}
	*err = (struct error){ 0 };
	return 0;
}
