/*
 * How a supervisor and cordon-walls talk. The program starts with no arguments or variables, and
 * with the setup channel as descriptor 3, so it can load while the plan is still being made.
 *
 * On the setup channel come the descriptors below, the plan among them. Back go init's pid, or 0,
 * and then a struct error that is all zero if the network stands.
 *
 * On FD_CONTROL comes a byte once init is in its scope, if the plan says so. Back goes a struct
 * error that is all zero if the walls stand. Then come signal numbers to pass on, or ORDER_EXEC and
 * the descriptors of one more command. init ends when the channel closes, and the kernel then ends
 * every process in the sandbox.
 *
 * On FD_START go the view of the mounts and a finding for each wall. Back comes the start message
 * (launcher/delivery.h), or nothing, and then the command never runs.
 */
#pragma once

#include "base/error.h"

#define WALLS_PROGRAM "cordon-walls"

enum { SETUP_CHANNEL = 3, ORDER_EXEC = -1 };

/* Each is -1 where there is none. */
enum {
	/* First the three standard streams. */
	FD_ORDER = 3, /* the plan; for an exec, its command */
	FD_CONTROL,   /* an exec has one of its own, on which its exit status goes last */
	FD_TERMINAL,  /* see launcher/pty.h */
	FD_START,
	FD_NETWORK, /* see netns/netns.h */
	/* A git job runs this program in place of a command, with the next two as 3 and 4. */
	FD_PROGRAM,
	FD_JOB_ORDER,
	FD_JOB_RESULT,
	FD_OVERLAY, /* a running task's files, as a detached mount, for the step that is layered */
	FD_COUNT,
};

struct descriptors {
	int of[FD_COUNT];
};

#define DESCRIPTORS_NONE ((struct descriptors){ { [0 ... FD_COUNT - 1] = -1 } })

/* The view of the mounts, by which the supervisor watches the covers. */
enum { VIEW_ROOT, VIEW_NAMESPACE, VIEW_TABLE, VIEW_DESCRIPTORS };

/* These two return -1 and set errno. What comes is close-on-exec, and numbered from FD_COUNT up. */
int descriptors_send(int channel, const struct descriptors *fds);
int descriptors_receive(int channel, struct descriptors *fds);
void descriptors_close(struct descriptors *fds);
/* Copies the first three to 0, 1 and 2. */
int descriptors_become_streams(const int *fds, struct error *err);
