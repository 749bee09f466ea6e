/*
 * The control socket in a running task's folder, by which another cordon asks its supervisor for a
 * change. The task cannot see that folder, and would be refused if it could.
 *
 * A connection carries one request and one answer. Each has a fixed size, and bears its sender's
 * version, which stands for the build: what follows a request (base/wire.h) is private to one. A
 * task can outlive an upgrade, so three things are the same in every version: the two sizes, a
 * refusal, and the requests to signal and to stop. So any cordon can end any task, and is told why
 * it can do no more.
 */
#pragma once

#include "task/record.h"

#include <stdint.h>
#include <sys/ioctl.h>

#define CONTROL_SOCKET "control"

enum request_kind {
	REQUEST_SIGNAL = 1,
	REQUEST_STOP = 2, /* the signal, and SIGKILL after `grace` */
	/* The first release checks no version, and ignores the numbers from here on. */
	REQUEST_ALLOW = 6,
	REQUEST_INPUT, /* the answer is followed by a detached task's input, if it has one */
	REQUEST_SIZE,
	REQUEST_EXEC,	 /* it is followed by the descriptors of launcher/protocol.h */
	REQUEST_SCRUB,	 /* it is followed by a layer, whose copy of the home is to lose the secrets
			  */
	REQUEST_PUBLISH, /* `hosts` is a value of --publish, and the answer the address */
	REQUEST_HOST_PORTS, /* `hosts` has values of --host-port */
	REQUEST_SOUGHT,	    /* the answer is followed by a file: see task/secrets/sought.h */
	REQUEST_PAUSE,
	REQUEST_UNPAUSE,
	REQUEST_KEEP, /* it is about to be stopped and started again, so --rm is not to take it */
};

struct request {
	uint32_t kind;
	int32_t signal;
	int64_t grace; /* milliseconds; -1 for no end */
	struct winsize size;
	char hosts[4096]; /* with spaces between them */
	uint32_t may_be_private;
	uint32_t version; /* control_tell() sets it */
};

/* The supervisor's side. control_open() returns the listening socket. */
int control_open(const struct task *task, struct error *err);
/* Returns the peer, which waits for control_answer(); -1 if there is nothing to do. */
int control_take(int listener, struct request *request);
/* A status of 0 grants the request. */
void control_answer(int peer, const struct error *outcome);
void control_close(const struct task *task, int *listener);

/* For descriptors that follow a request or an answer: fails unless they come in good time. */
int control_await(int peer);

/*
 * The other side. It returns the connection, which is the caller's to close. The error's code is
 * ECONNREFUSED if the task's command is not running.
 */
int control_connect(const struct task *task, struct error *err);
/* Soon after, as the supervisor waits for it. */
void control_tell(int connection, const struct request *request);
/* Those two at once. */
int control_send(const struct task *task, const struct request *request, struct error *err);
/* Whether it fails or not, `err` has the supervisor's words. */
int control_hear(const struct task *task, int connection, enum request_kind kind,
		 struct error *err);
/* All three at once. */
int control_ask(const struct task *task, const struct request *request, struct error *err);
