/* The commit that ends `cordon merge --squash`. */
#pragma once

#include "cli/review.h"

/*
 * Commits what git has staged. With no `message` it makes one from the task's commits. Returns 0 if
 * nothing is staged, and else 1.
 */
int squash_commit(const struct review *review, const char *message, bool is_signed,
		  const char *cordon, struct error *err);
