/*
 * The policy files that count without being named: the system's, the user's and the repository's.
 * The last is a task's to edit, so it counts only once the user has read and trusted it, and only
 * at that path and with those very bytes.
 */
#pragma once

#include "common/state.h"
#include "policy/parser.h"

#define REPOSITORY_POLICY "cordon.ini"

/* The system's and the user's. */
int layers_read_own(struct policy_parser *parser, struct error *err);
/*
 * The nearest trusted one at or above the current folder, and the checkout's .worktreeinclude.
 * Fails if the former has changed since.
 */
int layers_read_repositorys(struct policy_parser *parser, struct error *err);

/* The files of that name at or above the current folder, the nearest first, even if trusted and
 * gone. */
strings layers_candidates(void);
/* Reads such a file's text, and takes the very same text into the policy. */
int layer_load(const char *path, const char **text, struct error *err);
int layer_take(struct policy_parser *parser, enum layer layer, const char *path, const char *text,
	       struct error *err);

/* These two need no state folder, and make none. */
bool trust_was_ever_given(void);
bool trust_is_on_record(const char *path);
bool trust_holds(const struct state *state, const char *path, const char *text);
int trust_give(const struct state *state, const char *path, const char *text, struct error *err);
int trust_revoke(const struct state *state, const char *path, struct error *err);
