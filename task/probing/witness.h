/*
 * The outside of the probes. It sets out what they aim at, and looks for itself: what a witness saw
 * overrides the report from inside.
 */
#pragma once

#include "base/rule.h"
#include "task/probing/findings.h"

#include <poll.h>

/* In each canary folder. */
#define WITNESS_SOCKET "socket"
#define WITNESS_UNLISTED_SOCKET "unlisted-socket"
#define WITNESS_FIFO "fifo"

/* Whose sandbox the probes are in: cordon's, or another's. */
enum probe_mode { PROBE_OWN, PROBE_THROUGH };

struct witnesses {
	struct probe_targets targets;
	int tcp;
	LIST(int) datagrams; /* the UDP and Unix sockets */
	int bait;	     /* a descriptor that a careless sandbox lets its command inherit */
	struct findings seen;
};

/*
 * Opens the TCP, UDP and abstract witnesses, and sets the canary variable and descriptor. They
 * listen on loopback, on ports that `rules` (if any) say nothing about; for another's sandbox, on
 * every address.
 */
int witnesses_set_out(struct witnesses *witnesses, enum probe_mode mode, const char *run_id,
		      const struct egress_rules *rules, struct error *err);
/* Makes a canary folder with those in it, which shows at `inner`. */
int witnesses_add_folder(struct witnesses *witnesses, const char *path, const char *inner,
			 mode_t mode, struct error *err);
void witnesses_clear_folder(int parent, const char *name);

/* Something else that the supervisor must do once, when `fd` becomes readable. */
struct poll_callback {
	int fd;
	void (*run)(void *context);
	void *context;
};

/*
 * Receives visitors until `awaited` is ready (1) or the deadline has passed (0). Fails on a signal.
 */
int witnesses_wait(struct witnesses *witnesses, struct pollfd awaited, int64_t deadline,
		   struct poll_callback *callback, struct error *err);
/* The same until a child ends; it is stopped at the deadline or on a signal. Returns its status. */
int witnesses_attend(struct witnesses *witnesses, pid_t child, int64_t deadline, struct error *err);
/* Takes a last look, and removes the canary files that it finds. It goes on listening. */
void witnesses_testify(struct witnesses *witnesses, struct findings *findings);
