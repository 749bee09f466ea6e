/*
 * The caller's PATH, as the host's programs may use it: without whatever a task may have written
 * (see common/writable.h), and without relative entries.
 */
#pragma once

#include "base/error.h"
#include "base/pool.h"

/* The distribution's own programs. */
#define SEARCH_PATH_SYSTEM "/usr/bin:/bin"

/* The variables that tell a program where to find other code, PATH among them. NULL ends it. */
extern const char *const search_path_variables[];

/* The file to run for `name`, which may be an absolute path. NULL and `err` if there is none. */
const char *search_path_find(const char *name, const char *search_path, struct error *err);
/* The same on the caller's PATH, for those who need no explanation. */
const char *search_path_program(const char *name);
/* The folders that pass, and in which each of `programs` does, if that is not NULL. */
const char *search_path_folders(const char *search_path, const char *const *programs);
/* `variables`, changed so that a program's own search cannot end at a task's file either. */
strings search_path_environment(const char *const *variables);
