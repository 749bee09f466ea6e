/*
 * The paths of a checkout that git on the host runs or reads because the user's configuration
 * says so: hooks, signers, drivers and other commands, and files of settings. They are relative,
 * and "*" is the whole checkout.
 */
#pragma once

#include "worktree/host/repository.h"

/* `known` is the repository's settings if the caller has them, which can save asking git. */
int configured_find(const struct repository *source, const strings *known, strings *inside,
		    struct error *err);
/* Each link on the way to `path` and where it ends, as far as they are within `top`. */
void configured_follow(const char *top, const char *path, strings *inside);
