/* A task's published ports: the supervisor listens on the host, and hands the listeners on. */
#pragma once

#include "policy/network_policy.h"

struct open_port {
	struct publication asked;
	uint16_t port;	  /* of the host */
	int listeners[2]; /* until the proxy has them; loopback has one for each family */
};

struct ports {
	LIST(struct open_port) open;
	int to_init; /* the channel on which init lends sockets, until the proxy has it */
};

/* Listens, as the last of `open`. */
int ports_take(struct ports *ports, struct publication asked, struct error *err);
/* Undoes that. */
void ports_drop_last(struct ports *ports);
/* Sends the proxy the listeners that it lacks. Returns -1 and sets errno. */
int ports_hand_over(struct ports *ports, int proxy);
void ports_close(struct ports *ports);
/* Where it is on the host, as "127.0.0.1:41234". */
const char *port_address(const struct open_port *port);
