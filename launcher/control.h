/*
 * The control socket in a running task's folder, by which another cordon asks its supervisor for a
 * change. The task cannot see that folder, and would be refused if it could.
 */
#pragma once

#include "core/task.h"
#include "launcher/egress.h"

#define CONTROL_SOCKET "control"

struct allow_request {
	bool may_be_private;
	char hosts[4096]; /* with spaces between them */
};

/* The supervisor's side. control_open() returns the listening socket. */
int control_open(const struct task *task, struct error *err);
void control_serve(int listener, struct egress *egress);
void control_close(const struct task *task, int *listener);

/* The other side. Whether it fails or not, `err` has the supervisor's words. */
int control_ask(const struct task *task, const struct allow_request *request, struct error *err);
