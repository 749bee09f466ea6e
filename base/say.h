/* cordon's own voice: one escaped line on standard error, whatever the arguments hold. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

/* News that --quiet leaves out. */
PRINTF_LIKE(1) void say(const char *format, ...);
/* Trouble, which is always shown. */
PRINTF_LIKE(1) void complain(const char *format, ...);
void complain_of(const struct error *err);
/* For a terminal: news that the next line replaces. "" takes it away. */
void say_in_passing(const char *text);
/* From now on each line goes to `sink`, and not to standard error. */
void say_into(void (*sink)(const char *line));
/* Until then, they can be appended to a string instead, with "; " between them. */
void say_gather(char *buffer, size_t size);
void say_quietly(bool quiet);
/* For a terminal that is raw, and would not go back to the margin by itself. */
void say_with_returns(bool returns);
/* For a terminal that a task has drawn on: these bytes go before each line on standard error. */
void say_with_prefix(const char *prefix);
