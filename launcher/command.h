/* The job of a task's first process: probe the walls, wait for the word, become the command. */
#pragma once

#include "policy/process_policy.h"
#include "probes/walls.h"

/* A program that starts the command where the kernel has no Landlock. */
struct stand_in {
	const char *bytes; /* NULL for cordon itself */
	size_t size;
};

struct command {
	const struct probe_targets *targets;
	const char *const *words;
	const char *profile; /* loaded last, so that no probe can take its refusal for a wall's */
	const struct process_policy *process; /* for its resource limits */
	struct stand_in stand_in;
	bool unheard; /* its streams become /dev/null, once the probes have seen them */
};

/* An image may lack cordon's libraries, so there it is the static cordon-probe. */
int command_find_stand_in(struct stand_in *stand_in, struct error *err);
/* `gate` is a channel to the supervisor: findings go out, and one byte comes back, or none. */
int command_main(const void *context, int gate);
