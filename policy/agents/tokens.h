/*
 * Keeping the user's tokens out of what a task gets of their settings. An allowlist has chosen the
 * members by then, and this judges their values. These functions are pure.
 */
#pragma once

#include "common/json.h"

/* Whether a command, a URL or the like has a password or a token in it, by its look. */
bool text_looks_secret(const char *text);
/* Overwrites what is surely a token or a password in a file, and returns whether there was any. */
bool tokens_blot(char *text);
/*
 * Removes from `settings` what may be a token, and adds its path to `removed`. Of variables and
 * headers only references and plainly harmless values stay. A server that would lose anything else
 * is removed whole; `servers` is the member that has those, or NULL.
 */
void tokens_remove(json_t *settings, const char *servers, strings *removed);
