/*
 * Keeps the credential stores of a kept home (policy/plan/credentials.c) in memory.
 *
 * They cannot be set out beforehand. A mount refuses the rename by which tools save a file, and
 * with a link there `mkdir ~/.ssh` and `cp FILE ~/.netrc` fail. So the home starts empty, and the
 * kernel tells the supervisor when a name appears in it. A store that has appeared is moved to
 * INNER_CREDENTIALS, and a link takes its place; so again if a tool replaces
 * the link. That is done long before the kernel would write the file out unasked. What could not be
 * moved is removed by home_settle().
 */
#pragma once

#include "base/user.h"
#include "common/process_id.h"
#include "policy/plan/mounts.h"

#include <poll.h>

struct credential_places {
	const char *home_path; /* inside */
	int home;	       /* as it is mounted inside */
	int memory;	       /* INNER_CREDENTIALS */
	const char *folder;    /* the task's */
	struct process_id init;
	struct owner task; /* on the host */
};

struct watched_store {
	const char *path; /* in the home */
	bool is_stuck;	  /* the last try left it on the disk */
};

struct watched_folder {
	const char *path;
	int fd;
	bool is_missing; /* so nothing in it needs a look */
};

struct credential_watch {
	struct credential_places where;
	LIST(struct watched_store) stores;
	LIST(struct watched_folder) folders; /* on the way to them */
	int signals;			     /* -1 if there is nothing to watch */
	int64_t look_due;
	int64_t busy_until; /* each look adds to it, so that a task cannot keep us looking */
	int64_t retry_due;
	int64_t retry_wait;
};

void credential_watch_begin(struct credential_watch *watch, struct credential_places where);
/* Returns when to serve it at the latest. */
int64_t credential_watch_poll(const struct credential_watch *watch, struct pollfd *watched);
/* It does not use the pool. */
void credential_watch_serve(struct credential_watch *watch, const struct pollfd *watched);
void credential_watch_end(struct credential_watch *watch);
