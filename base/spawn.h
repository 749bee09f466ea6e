/*
 * The one way to start a program. The child is a fork that only arranges what is named here and
 * then executes. It has these descriptors and no others, and the signals that cordon's caller had.
 */
#pragma once

#include "base/user.h"

#include <stddef.h>

#define ARGUMENTS(...) ((const char *const[]){ __VA_ARGS__, NULL })
/* For `fds` and `fd_count`. */
#define DESCRIPTORS(...)                     \
	.fds = (const int[]){ __VA_ARGS__ }, \
	.fd_count = sizeof((int[]){ __VA_ARGS__ }) / sizeof(int)

enum { SPAWN_DESCRIPTORS_MOST = 32 };

struct spawn {
	const char *file; /* a path, which is not looked up; NULL to execute `program` */
	int program;	  /* an open file */
	const char *const *arguments;
	const char *const *environment; /* NULL for none */
	const char *directory;		/* NULL for cordon's own */
	const struct owner *user;	/* NULL for the caller */
	/* They become 0, 1, 2... For -1, a standard stream is /dev/null, and others closed. */
	const int *fds;
	size_t fd_count;
	bool keeps_session; /* otherwise it can neither prompt nor be hit by Ctrl-C */
	bool is_callers;  /* as from their shell: it has their other descriptors, and needs no #! */
	bool is_quoted;	  /* its standard error goes into a message of cordon's */
	int death_signal; /* that it gets when cordon ends, or 0 */
};

/*
 * Returns the child's pid, or -1. It does not wait for the exec: if that fails, the child says why
 * on its standard error and ends with 126, or 127 if there is no such file.
 */
pid_t spawn(const struct spawn *wanted, struct error *err);

/*
 * First of all in one of cordon's own programs. It takes the name that ps shows, and closes its
 * memory and descriptors to other processes of the same user.
 */
int spawn_settle(const char *name, struct error *err);
