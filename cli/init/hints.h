/*
 * What a repository suggests for its policy. A task or anybody else may have written it, so a hint
 * only ever becomes a comment, and one that is a single setting once its "# " is taken off: its
 * value is a parsed host, a word of ours or a plain path.
 */
#pragma once

#include "base/pool.h"

#include <stdbool.h>

enum hint_kind {
	HINT_REGISTRY,
	HINT_GIT,
	HINT_ADDRESS,
	HINT_CACHE,
	HINT_SETUP,
	HINT_COPY,
	HINT_SIBLING,
	HINT_PROFILE,
	HINT_KINDS
};

struct hint {
	enum hint_kind kind;
	const char *setting;
	const char *origin; /* the file, from the top of the repository */
};

typedef LIST(struct hint) hints;

/* Whether the name of a file or folder may stand in a hint. */
bool hint_may_name(const char *name);
/* Each setting is kept once, and of each kind only the first few. */
void hints_add(hints *found, enum hint_kind kind, const char *setting, const char *origin);
/* Takes the host and port of a URL, or of git's HOST:PATH, and nothing else of it. */
void hints_add_host(hints *found, enum hint_kind kind, const char *location, const char *origin);
/* As lines of a policy file, but for the hints that are among `lines` already. */
void hints_write(hints found, strings *lines);
