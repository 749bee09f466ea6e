/*
 * Judges a filter's shell command by its words, and touches no file. Lending a filter shows the
 * task that text and nothing else, so whatever could be a secret counts as one.
 */
#pragma once

#include "base/pool.h"

#include <stdbool.h>

/* How sure it is that a command does inside what it does on the host. */
enum filter_trust {
	TRUST_NONE,	/* it may pass a file through, or complain, for want of a key */
	TRUST_PROGRAMS, /* known programs in a pipeline, whose status is only the last one's */
	TRUST_WHOLE,	/* one known program */
};

struct filter_command {
	enum filter_trust trust;
	strings programs;   /* the first word of each command in it */
	const char *module; /* of `python -m`, or NULL */
	bool may_hold_secret;
};

/* `files` are its words that name files. A command that `restores` fills in what was left out. */
struct filter_command filter_command_judge(const char *command, strings files, bool restores);
/* Whether a command or a script speaks of encryption, or reads what only the host has. */
bool filter_text_needs_host(const char *text);
/* Whether it has a long word with digits in it, as most passwords and tokens are. */
bool text_may_hold_token(const char *text);
