/*
 * Whether a repository that a task made is as `git clone` or `git init` leaves one: with no hook,
 * and no setting that could make git on the host run a program or write elsewhere.
 */
#pragma once

#include "worktree/host/config_file.h"

/* `git` is the path of a .git or a bare repository, with no link above it. It follows none. */
bool repository_is_inert(struct config_reader reader, const char *git);
/* Of one setting, as `git config --list -z` has it. */
bool setting_is_inert(const char *setting);
/* `git status` enters each submodule that an index names, so none may lie where nobody looks. */
bool index_is_inert(const char *bytes, size_t size, size_t hash_size);
