#include "helpers/proxy/flow.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* Few, as all pipes of one user count against one limit, past which new ones are tiny. */
enum { PIPES_MOST = 8, PIPE_SIZE = 256 << 10, READS_A_TURN = 16, TRICKLE = 4096 };

static char passing[64 << 10];

static struct pipe {
	int ends[2];
	bool open;
	bool lent;
} pipes[PIPES_MOST];

static void close_pipe(struct pipe *pipe)
{
	if (pipe->open) {
		close(pipe->ends[0]);
		close(pipe->ends[1]);
	}
	pipe->open = false;
}

void flows_rest(void)
{
	for (struct pipe *pipe = pipes; pipe < pipes + PIPES_MOST; pipe++)
		if (!pipe->lent)
			close_pipe(pipe);
}

static bool borrow_pipe(struct flow *flow)
{
	struct pipe *pipe = pipes;

	while (pipe < pipes + PIPES_MOST && pipe->lent)
		pipe++;
	if (pipe == pipes + PIPES_MOST)
		return false;
	if (!pipe->open) {
		if (pipe2(pipe->ends, O_NONBLOCK | O_CLOEXEC) < 0)
			return false;
		fcntl(pipe->ends[0], F_SETPIPE_SZ, PIPE_SIZE);
	}
	pipe->open = pipe->lent = true;
	flow->pipe = pipe;
	return true;
}

static void return_pipe(struct flow *flow)
{
	if (!flow->pipe)
		return;
	/* What is left in it must not reach the next flow. */
	if (flow->piped)
		close_pipe(flow->pipe);
	flow->pipe->lent = false;
	flow->pipe = NULL;
	flow->piped = 0;
}

void flow_release(struct flow *flow)
{
	free(flow->backlog);
	flow->backlog = NULL;
	flow->backlog_size = flow->backlog_sent = 0;
	return_pipe(flow);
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

bool flow_take(struct flow *flow, struct slice bytes)
{
	return flow->screen ? flow->screen(flow->context, bytes) : flow_queue(flow, bytes);
}

/* How many bytes went, by the result of a call that sends. */
static size_t count_sent(struct flow *flow, ssize_t sent)
{
	/* The other direction goes on: a server may answer and close before it has read all. */
	if (sent < 0 && errno != EAGAIN)
		flow->done = flow->spilling = true;
	if (sent < 0)
		return 0;
	count_bytes(flow->written, (size_t)sent);
	return (size_t)sent;
}

static size_t send_some(struct flow *flow, int to, const char *bytes, size_t size)
{
	return to < 0 ? size : count_sent(flow, send(to, bytes, size, MSG_NOSIGNAL));
}

bool flow_flush(struct flow *flow, int to)
{
	if (flow->piped)
		flow->piped -= count_sent(flow, splice(flow->pipe->ends[0], NULL, to, NULL,
						       flow->piped, SPLICE_F_NONBLOCK));
	if (flow->backlog && !flow->piped)
		flow->backlog_sent += send_some(flow, to, flow->backlog + flow->backlog_sent,
						flow->backlog_size - flow->backlog_sent);
	if (!flow->done && (flow->piped || flow->backlog_sent < flow->backlog_size))
		return false;
	flow_release(flow);
	return true;
}

/* As recv(), but that 0 only means "nothing": splice stops at urgent data as it does at the end. */
static ssize_t fill_pipe(struct flow *flow, int from)
{
	if (!borrow_pipe(flow))
		return 0;

	ssize_t got = splice(from, NULL, flow->pipe->ends[1], NULL, PIPE_SIZE, SPLICE_F_NONBLOCK);

	flow->piped = got > 0 ? (size_t)got : 0;
	if (got <= 0)
		return_pipe(flow);
	return got < 0 && errno == EAGAIN ? 0 : got;
}

static bool pass_on(struct flow *flow, int to, struct slice bytes)
{
	struct slice sent;

	if (!flow->screen)
		read_bytes(&bytes, send_some(flow, to, bytes.bytes, bytes.size), &sent);
	return flow_take(flow, bytes);
}

enum flow_result flow_pump(struct flow *flow, int from, int to)
{
	for (int reads = 0; reads < READS_A_TURN; reads++) {
		if (!flow_flush(flow, to) || (flow->done && !flow->spilling))
			return FLOW_WAITING;

		bool plain = !flow->screen && !flow->spilling && to >= 0;
		ssize_t got = flow->bulk && plain ? fill_pipe(flow, from) : 0;

		if (got == 0 && !flow->source_ended)
			got = recv(from, passing, sizeof passing, 0);
		if (got < 0)
			return errno == EAGAIN ? FLOW_WAITING : FLOW_BROKEN;
		if (got == 0) {
			shutdown(to, SHUT_WR);
			flow->done = true;
			flow->spilling = false;
			return FLOW_WAITING;
		}
		count_bytes(flow->read, (size_t)got);
		flow->bulk = (size_t)got >= (flow->bulk ? TRICKLE : sizeof passing / 2);
		if (!flow->piped && !flow->spilling &&
		    !pass_on(flow, to, (struct slice){ passing, (size_t)got }))
			return FLOW_BROKEN;
	}
	return FLOW_BUSY;
}
