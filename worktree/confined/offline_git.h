/* Confined: git for looking at history that may be incomplete. */
#pragma once

#include "common/program.h"

/* It fetches nothing, has more `variables`, or NULL, and has `lines` as its input. */
struct program offline_git(const char *const *arguments, const char *const *variables,
			   strings lines);
