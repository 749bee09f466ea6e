#include "helpers/proxy/handover.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "helpers/proxy/connection.h"
#include "policy/secret_policy.h"

#include <sys/epoll.h>

/* Behind a --host-port, every spelling of loopback is one host. */
static const struct rule *find_site(const struct connection *connection)
{
	FOR_EACH (rule, connection->proxy->order.rules.brokered)
		if (rule->port == connection->port &&
		    (text_equal(rule->host.name, connection->host.name) ||
		     (connection->decision.reason == REASON_HOST_PORT &&
		      host_is_loopback(&rule->host))))
			return rule;
	return NULL;
}

/* Returns the socket that stands for the client from now on, or -1 and sets errno. */
static int pass_client(struct connection *connection, const struct handover *handover)
{
	struct proxy *proxy = connection->proxy;
	int pair[2];

	TRY(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair));

	autoclose int own = pair[0];
	autoclose int onward = pair[1];

	/* A new socket has room for it. */
	if (connection->manner == MANNER_TUNNEL)
		TRY(send(connection->client, TUNNEL_IS_OPEN, strlen(TUNNEL_IS_OPEN), MSG_NOSIGNAL));
	connection->refusal = PROTOCOL_UNKNOWN;
	/* Closing it would not do, as it stays open in the broker. */
	TRY(epoll_ctl(proxy->poller, EPOLL_CTL_DEL, connection->client, NULL));
	TRY(channel_send_with(PROXY_BROKER_FD, handover, sizeof *handover,
			      (const int[]){ connection->client, onward }, HANDOVER_DESCRIPTORS));
	TRY(connection_watch(connection, own));
	return take_fd(&own);
}

static void hand_over(struct connection *connection, const struct rule *site, struct slice early)
{
	struct handover handover = { (uint32_t)(site -
						connection->proxy->order.rules.brokered.items) };
	struct writer writer = { handover.early, sizeof handover.early };

	write_slice(&writer, early);
	handover.early_size = (uint32_t)writer.size;
	connection->unheard = false;
	errno = EMSGSIZE;

	int stand_in = writer.overflowed ? -1 : pass_client(connection, &handover);

	if (stand_in < 0) {
		connection_give_up(connection, "cannot be handed to the broker",
				   strerrordesc_np(errno));
		return;
	}
	close(connection->client);
	connection->client = stand_in;
	connection->manner = MANNER_DIRECT;
	connection_enter(connection, PHASE_AWAITING_BROKER, NO_DEADLINE);
}

bool handover_take(struct connection *connection, struct slice early)
{
	const struct rule *site = find_site(connection);
	bool is_request = connection->manner == MANNER_PLAIN;

	if (!site || (is_request && !secret_host_is_plain(site)))
		return false;
	hand_over(connection, site, is_request ? written(&connection->head) : early);
	return true;
}

void handover_await_broker(struct connection *connection)
{
	ssize_t got = recv(connection->client, &(char){ 0 }, 1, MSG_PEEK);

	if (got > 0)
		route_begin(connection);
	else if (got == 0 || errno != EAGAIN)
		connection_finish(connection);
}
