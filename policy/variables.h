/*
 * --env and its kin. A task could turn an --env-file into a link to any other file, or list in it
 * the names of the caller's variables, for the next task to be given.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/*
 * `path` is absolute. Refuses a link that a task could have made, and says whether a task could
 * have written the file. With `is_suspect` that is assumed wherever it lies.
 */
int variable_file_check(const char *path, bool is_suspect, bool *is_wary, struct error *err);
/* For each line of a file that a task could have written. */
int variable_file_check_line(const char *line, struct error *err);
/* Whether that NAME=VALUE has been such a line. */
bool variable_is_suspect(const char *variable);
