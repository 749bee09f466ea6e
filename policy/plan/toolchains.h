/*
 * Toolchains that live in hidden folders, the home above all. What is on PATH comes back
 * read-only, with the folders that it needs and without the tokens that sit beside them.
 */
#pragma once

#include "policy/plan/layout.h"

/* Nothing within `withheld` comes back, whatever PATH says. */
void toolchains_share(struct layout *layout, const char *search_path, strings withheld);
/*
 * For a task: also what the caller's variables and the links on PATH lead to, and the files above
 * `workspace` that choose a version. Returns the variables that go with them, as NAME=VALUE.
 */
strings toolchains_provide(struct layout *layout, const char *workspace, strings withheld);
