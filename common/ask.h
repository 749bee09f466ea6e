/* Asking the user for a value that must not be seen. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/* Whether standard input and standard error are a terminal. */
bool ask_is_possible(void);
/* One line, which is not echoed. The answer is in the pool. */
int ask_unseen(const char *question, const char **answer, struct error *err);
