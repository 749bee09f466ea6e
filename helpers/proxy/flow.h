/*
 * One direction of a connection. Bytes pass through one buffer that all flows share, and only what
 * the receiver will not take yet is kept, so a quiet connection holds no memory. A flow that keeps
 * filling that buffer borrows a pipe, through which the kernel moves its bytes without a copy.
 */
#pragma once

#include "helpers/proxy/reader.h"

#include <stdatomic.h>

typedef _Atomic uint64_t byte_count;

struct flow {
	char *backlog;
	size_t backlog_size;
	size_t backlog_sent;
	struct pipe *pipe;
	size_t piped;
	bool bulk;
	/* If set, it gets what arrives, and queues what may pass. It returns false to end the flow.
	 */
	bool (*screen)(void *context, struct slice bytes);
	void *context;
	byte_count *read;    /* of bytes from the source; or NULL */
	byte_count *written; /* of bytes to the receiver; or NULL */
	bool source_ended;
	bool done;     /* the end has been passed on, or the receiver is gone */
	bool spilling; /* the latter: what still comes is dropped, or its sender might never read */
};

enum flow_result {
	FLOW_WAITING, /* until one of the two sockets is ready again */
	FLOW_BUSY,    /* it has had its turn, and there is more */
	FLOW_BROKEN,  /* the source was reset, the screen said no, or there is no memory */
};

/* Puts bytes in line for the receiver. */
bool flow_queue(struct flow *flow, struct slice bytes);
/* The same, by way of the screen. */
bool flow_take(struct flow *flow, struct slice bytes);
/* Sends what is in line. Returns whether all of it is gone. */
bool flow_flush(struct flow *flow, int to);
/* Moves what can be moved without waiting. A `to` of -1 throws the bytes away. */
enum flow_result flow_pump(struct flow *flow, int from, int to);
void flow_release(struct flow *flow);
/* Closes the pipes that no flow has borrowed. */
void flows_rest(void);

/* `count` can be NULL. There is one writer, so no locked instruction is needed. */
static inline void count_bytes(byte_count *count, size_t bytes)
{
	if (count)
		atomic_store_explicit(count,
				      atomic_load_explicit(count, memory_order_relaxed) + bytes,
				      memory_order_relaxed);
}
