/*
 * Which repositories' policy files the user has read and accepted. Such a file is a task's to edit,
 * so it counts only at that path and with those very bytes.
 */
#pragma once

#include "common/state.h"

/* For this file, or with NULL for any ever. It needs no state folder, and makes none. */
bool trust_is_on_record(const char *path);
bool trust_holds(const struct state *state, const char *path, const char *text);
const char *trust_digest(const char *text);
int trust_give(const struct state *state, const char *path, const char *text, struct error *err);
int trust_revoke(const struct state *state, const char *path, struct error *err);
