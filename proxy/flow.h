/*
 * One direction of a connection. Bytes pass through one buffer that all flows share, and only what
 * the receiver will not take yet is kept, so a quiet connection holds no memory.
 */
#pragma once

#include "proxy/http.h"

struct flow {
	char *backlog;
	size_t backlog_size;
	size_t backlog_sent;
	struct http_body *body; /* if set, what lies behind this body is dropped */
	bool source_ended;
	bool done; /* the end has been passed on, or the receiver is gone */
};

enum flow_result {
	FLOW_WAITING, /* until one of the two sockets is ready again */
	FLOW_BUSY,    /* it has had its turn, and there is more */
	FLOW_BROKEN,  /* the source was reset or sent a malformed body, or there is no memory */
};

/* Puts bytes in line, as if they had come from the source. */
bool flow_queue(struct flow *flow, struct slice bytes);
/* Sends what is in line. Returns whether all of it is gone. */
bool flow_flush(struct flow *flow, int to);
/* Moves what can be moved without waiting. A `to` of -1 throws the bytes away. */
enum flow_result flow_pump(struct flow *flow, int from, int to);
void flow_release(struct flow *flow);
