/* What a subcommand is, and how its options are read. A name can be two words. */
#pragma once

#include "common/options.h"

struct subcommand {
	const char *name;
	const char *usage; /* what follows the name */
	const char *summary;
	const struct option *options;
	/* Returns the exit status, or -1 with `err`. */
	int (*main)(const char *const *words, struct error *err);
	/* Options that it shares with another command; their settings come first in its own. */
	const struct option *shared_options;
	const char *examples; /* as examples_print() takes them, or NULL */
};

/* For a command with no options, and for one whose settings are the bool of --json. */
extern const struct option no_options[], json_options[], json_array_options[];

/* Each line has a command, a tab, and what that does. */
void examples_print(const char *lines);
struct command_line subcommand_split(const struct subcommand *subcommand, const char *const *words);
/* Takes the options into `settings`, after the layers if they are a policy's. For --help it exits.
 */
int subcommand_take(const struct subcommand *subcommand, void *settings,
		    const struct command_line *line, struct error *err);
/* Both. With `operands` NULL, any word that is left over is an error. */
int subcommand_parse(const struct subcommand *subcommand, void *settings, const char *const *words,
		     const char *const **operands, struct error *err);
/* For a command about a task: options from anywhere among the words, and from `least` to `most`
 * operands. */
int subcommand_parse_task(const struct subcommand *subcommand, void *settings,
			  const char *const *words, size_t least, size_t most, strings *operands,
			  struct error *err);
