/*
 * The control socket in a running task's folder, by which another cordon asks its supervisor for a
 * change. The task cannot see that folder, and would be refused if it could.
 */
#pragma once

#include "task/record.h"

#include <stdint.h>
#include <sys/ioctl.h>

#define CONTROL_SOCKET "control"

struct allow_request {
	uint8_t may_be_private;
	char hosts[4096]; /* with spaces between them */
};

/* An allow request goes bare, and is told by its size, so that any release can send one. */
struct request {
	enum {
		REQUEST_ALLOW,
		REQUEST_SIGNAL,
		REQUEST_STOP,  /* the signal, and SIGKILL after `grace` */
		REQUEST_INPUT, /* the answer is followed by a detached task's input, if it has one
				*/
		REQUEST_SIZE,
		REQUEST_GUEST, /* it is followed by the descriptors of guest.h */
	} kind;
	int signal;
	int64_t grace; /* milliseconds; -1 for no end */
	struct winsize size;
	struct allow_request allow;
};

/* The supervisor's side. control_open() returns the listening socket. */
int control_open(const struct task *task, struct error *err);
/* Returns the peer, to be sent a struct error as the answer; -1 if there is nothing to do. */
int control_take(int listener, struct request *request);
void control_close(const struct task *task, int *listener);

/* Returns how many came in good time, or -1. */
int control_receive_fds(int peer, int *fds, size_t most);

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
int control_hear(const struct task *task, int connection, struct error *err);
/* All three at once. */
int control_ask(const struct task *task, const struct request *request, struct error *err);
