#include "proxy/flow.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum { READS_A_TURN = 16 };

static char passing[256 << 10];

void flow_release(struct flow *flow)
{
	free(flow->backlog);
	flow->backlog = NULL;
	flow->backlog_size = flow->backlog_sent = 0;
}

bool flow_queue(struct flow *flow, struct slice bytes)
{
	if (!bytes.size)
		return true;

	char *larger = realloc(flow->backlog, flow->backlog_size + bytes.size);

	if (!larger)
		return false;
	memcpy(larger + flow->backlog_size, bytes.bytes, bytes.size);
	flow->backlog = larger;
	flow->backlog_size += bytes.size;
	return true;
}

/* Returns how many bytes are dealt with: sent, or lost with the receiver. */
static size_t send_some(struct flow *flow, int to, const char *bytes, size_t size)
{
	ssize_t sent = to < 0 || !size ? (ssize_t)size : send(to, bytes, size, MSG_NOSIGNAL);

	if (sent >= 0)
		return (size_t)sent;
	if (errno == EAGAIN)
		return 0;
	/* The other direction goes on: a server may answer and close before it has read all. */
	flow->done = true;
	return size;
}

bool flow_flush(struct flow *flow, int to)
{
	if (!flow->backlog)
		return true;
	flow->backlog_sent += send_some(flow, to, flow->backlog + flow->backlog_sent,
					flow->backlog_size - flow->backlog_sent);
	if (flow->backlog_sent < flow->backlog_size)
		return false;
	flow_release(flow);
	return true;
}

enum flow_result flow_pump(struct flow *flow, int from, int to)
{
	for (int reads = 0; reads < READS_A_TURN; reads++) {
		if (!flow_flush(flow, to) || flow->done)
			return FLOW_WAITING;

		ssize_t got = flow->source_ended ? 0 : recv(from, passing, sizeof passing, 0);

		if (got < 0)
			return errno == EAGAIN ? FLOW_WAITING : FLOW_BROKEN;
		if (got == 0) {
			shutdown(to, SHUT_WR);
			flow->done = true;
			return FLOW_WAITING;
		}

		size_t size = (size_t)got;

		if (flow->body)
			size = http_body_measure(flow->body, (struct slice){ passing, size });
		if (flow->body && flow->body->state == BODY_MALFORMED)
			return FLOW_BROKEN;

		size_t sent = send_some(flow, to, passing, size);

		if (!flow_queue(flow, (struct slice){ passing + sent, size - sent }))
			return FLOW_BROKEN;
	}
	return FLOW_BUSY;
}
