/*
 * Reads git's configuration without git, which costs a third of a bare launch each time it is run.
 * It knows only what every version of git reads alike. Anything else, such as an include, is "not
 * plain", and the caller asks git.
 */
#pragma once

#include "base/pool.h"

#include <stdbool.h>

/* Appends each setting as `git config --list -z` has it: "KEY\nVALUE", or "KEY" alone. */
bool plain_config_parse(const char *text, strings *settings);
/* The same as with --no-includes, for which an include is a setting like any other. */
bool plain_config_parse_alone(const char *text, strings *settings);
/* The first for a file; one that does not exist is plain and empty. */
bool plain_config_read(const char *path, strings *settings);
