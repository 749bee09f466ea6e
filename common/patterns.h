/* Short tables of names, written as one text. */
#pragma once

#include <stdbool.h>

/* Whether `name` matches one of the shell `patterns`, which have a space between them. */
bool name_matches(const char *name, const char *patterns);
