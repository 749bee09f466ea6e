#include "task/network/ports.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "helpers/egress_order.h"

/* A port that is free on 127.0.0.1 may be taken on ::1. */
enum { PICKS_MOST = 16 };

static void close_listeners(struct open_port *port)
{
	close_fd(&port->listeners[0]);
	close_fd(&port->listeners[1]);
}

static struct address first_address(const struct open_port *port)
{
	return port->asked.address.family ? port->asked.address : address_loopback;
}

static int listen_on(struct address address, uint16_t *port, struct error *err)
{
	int listener = address_open_port(&address, SOCK_STREAM, port);

	if (listener >= 0)
		return listener;
	error_set(err, STATUS_FAILED, errno, "cannot listen on %s",
		  host_format(address_format(&address).text, *port).text);
	return fail_advising(err, err->code == EADDRNOTAVAIL
					  ? "give an address of this machine"
					  : "give a free port above 1023, or only the task's port "
					    "to have one picked");
}

static int listen_for(struct open_port *port, struct error *err)
{
	port->port = port->asked.port;
	TRY(port->listeners[0] = listen_on(first_address(port), &port->port, err));
	if (port->asked.address.family)
		return 0;
	/* Both, as "localhost" is either to a browser; but not every machine has IPv6. */
	port->listeners[1] = listen_on(address_loopback_v6, &port->port, err);
	if (port->listeners[1] >= 0 || err->code != EADDRINUSE)
		return 0;
	close_listeners(port);
	return -1;
}

int ports_take(struct ports *ports, struct publication asked, struct error *err)
{
	struct open_port port = { .asked = asked, .listeners = { -1, -1 } };

	for (int picks = 1; listen_for(&port, err) < 0; picks++)
		if (asked.port || err->code != EADDRINUSE || picks == PICKS_MOST)
			return -1;
	APPEND(ports->open, port);
	return 0;
}

void ports_drop_last(struct ports *ports)
{
	close_listeners(&ports->open.items[--ports->open.count]);
}

/* It must close when the proxy ends, so no copy stays here. */
static int give(int proxy, struct addition addition, int *fd)
{
	if (*fd >= 0)
		TRY(channel_send_with(proxy, &addition, sizeof addition, fd, 1));
	close_fd(fd);
	return 0;
}

int ports_hand_over(struct ports *ports, int proxy)
{
	TRY(give(proxy, (struct addition){ .kind = ADDITION_INIT }, &ports->to_init));
	FOR_EACH (port, ports->open) {
		const struct addition published = { .kind = ADDITION_PUBLISHED,
						    .port = port->asked.inner_port };

		TRY(give(proxy, published, &port->listeners[0]));
		TRY(give(proxy, published, &port->listeners[1]));
	}
	return 0;
}

void ports_close(struct ports *ports)
{
	FOR_EACH (port, ports->open)
		close_listeners(port);
	close_fd(&ports->to_init);
}

const char *port_address(const struct open_port *port)
{
	struct address address = first_address(port);

	return pool_copy(host_format(address_format(&address).text, port->port).text);
}
