/* One command line of Docker's, on its way to cordon's words. */
#pragma once

#include "base/pool.h"

#include <stdbool.h>

struct docker_flag;
struct docker_request;

/* What is left to do once the words are known. */
enum docker_kind {
	DOCKER_PLAIN, /* run cordon's command */
	DOCKER_RUN,
	DOCKER_EXEC,
	DOCKER_ATTACH,
	DOCKER_PS,
	DOCKER_INSPECT,
	DOCKER_RM,
};

struct docker_command {
	const char *names; /* with commas between them */
	const char *operands;
	const char *native; /* cordon's command */
	enum docker_kind kind;
	const struct docker_flag *flags;
	size_t least; /* operands */
	size_t most;
	/* For a command line that ends in a command, whose flags are not Docker's to read. */
	int (*finish)(struct docker_request *request, struct error *err);
};

struct docker_bind {
	const char *source; /* absolute */
	const char *target;
	bool writable;
	bool creates; /* a missing source becomes a folder */
};

struct docker_request {
	const struct docker_command *command;
	strings words; /* cordon's options */
	strings operands;
	bool help;
	bool quiet;

	/* run and exec */
	bool interactive;
	bool tty;
	bool detach;
	strings variables; /* of --env, which count over those of any file */

	/* run */
	const char *image;
	bool read_only;
	bool dry_run;
	const char *memory;
	const char *memory_and_swap;
	LIST(struct docker_bind) binds;
	bool in_place;
	bool has_mirror;
	const char *needs_workspace; /* one of cordon's options that does, or NULL */

	/* ps, inspect and rm */
	bool all;
	bool latest;
	bool untruncated;
	bool force;
	const char *format;
	strings filters;
};
