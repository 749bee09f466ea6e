/* The subcommands. Each has a file of its own, and a row in main.c. */
#pragma once

#include "core/options.h"

struct subcommand {
	const char *name;
	const char *usage; /* what follows the name */
	const char *summary;
	const struct option *options;
	/* Returns the exit status, or -1 with `err`. */
	int (*main)(const char *const *words, struct error *err);
};

extern const struct subcommand subcommand_run;
extern const struct subcommand subcommand_ps;
extern const struct subcommand subcommand_reap;
extern const struct subcommand subcommand_resume;

/*
 * Reads the options into `settings`. For --help it prints that and exits. With `operands` NULL,
 * any word that is left over is an error.
 */
int subcommand_parse(const struct subcommand *subcommand, void *settings, const char *const *words,
		     const char *const **operands, struct error *err);
