#include "helpers/proxy/dial.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "helpers/proxy/connection.h"
#include "netns/netns.h"

#define HEAD_START 250
#define DIAL_WAIT SECONDS(30)

void dial_add(struct dial *dial, struct address address)
{
	if (dial->count < ADDRESSES_MOST)
		dial->addresses[dial->count++] = address;
}

void dial_release(struct dial *dial)
{
	for (size_t i = 0; i < dial->started; i++)
		close_fd(&dial->attempts[i]);
}

/* Calling connect() again tells how the first call stands. */
static bool has_answered(struct dial *dial, size_t index)
{
	union socket_address peer;
	socklen_t size = address_to_socket(&dial->addresses[index], dial->port, &peer);

	if (connect(dial->attempts[index], &peer.any, size) == 0 || errno == EISCONN)
		return true;
	if (errno == EINPROGRESS || errno == EALREADY)
		return false;
	/* That a family has no route says less than another address's refusal. */
	if (!dial->error || errno != ENETUNREACH)
		dial->error = errno;
	close_fd(&dial->attempts[index]);
	dial->next = 0;
	return false;
}

static void prefer_other_family(struct dial *dial)
{
	struct address *next = &dial->addresses[dial->started];

	for (struct address *other = next; other < dial->addresses + dial->count; other++) {
		if (other->family != next[-1].family) {
			struct address chosen = *other;

			*other = *next;
			*next = chosen;
			return;
		}
	}
}

static int make_socket(struct connection *connection, int family)
{
	autoclose int fd =
		connection->is_inward
			? netns_borrow_socket(connection->proxy->inside, family)
			: socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, IPPROTO_TCP);

	TRY(fd);
	socket_tune(fd);
	TRY(connection_watch(connection, fd));
	return take_fd(&fd);
}

static void start_another(struct connection *connection)
{
	struct dial *dial = &connection->dial;

	if (dial->started)
		prefer_other_family(dial);
	else
		dial->deadline = clock_now() + DIAL_WAIT;

	int fd = make_socket(connection, dial->addresses[dial->started].family);

	dial->attempts[dial->started++] = fd;
	dial->next = fd < 0 ? 0 : clock_now() + HEAD_START;
	if (fd < 0 && !dial->error)
		dial->error = errno;
}

/* Returns the connected socket, or -1 with errno: EINPROGRESS while there is hope. */
static int advance(struct connection *connection)
{
	struct dial *dial = &connection->dial;
	bool pending = false;

	for (size_t i = 0; i < dial->count; i++) {
		if (i == dial->started && pending && clock_now() < dial->next)
			break;
		if (i == dial->started)
			start_another(connection);
		if (dial->attempts[i] >= 0 && has_answered(dial, i)) {
			int winner = take_fd(&dial->attempts[i]);

			dial_release(dial);
			return winner;
		}
		pending = pending || dial->attempts[i] >= 0;
	}
	errno = !pending ? dial->error : clock_now() < dial->deadline ? EINPROGRESS : ETIMEDOUT;
	return -1;
}

void dial_step(struct connection *connection)
{
	const struct dial *dial = &connection->dial;

	connection->upstream = advance(connection);
	if (connection->upstream >= 0)
		relay_begin(connection);
	else if (errno == EINPROGRESS)
		connection_enter(connection, PHASE_DIALLING,
				 dial->started < dial->count ? dial->next : dial->deadline);
	else if (connection->is_inward && connection->manner == MANNER_PLAIN)
		connection_refuse(connection, connection->decision, NULL);
	else
		connection_give_up(connection,
				   connection->via ? "the upstream proxy cannot be reached"
						   : "cannot be reached",
				   strerrordesc_np(errno));
}
