/*
 * The user's own commands that hear of an event: --on-drain and --on-refuse. Each runs on the host
 * through /bin/sh, in the folder /, with the event's record on its standard input and a minute to
 * finish. It finds no program that a task may have written (common/program.h).
 */
#pragma once

#include "common/state.h"

struct notice {
	const char *option; /* "on-drain" */
	const char *kind;   /* of the record that says how the command ended */
	const char *command;
	const json_t *record;
	const char *const *variables; /* NAME=VALUE, on top of the caller's; or NULL */
};

/* Runs the command to its end, and logs its status. Fails unless that is 0. */
int notify(const struct state *state, const struct notice *notice, struct error *err);
