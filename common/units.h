/* Durations and sizes, as people write them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* "90" (seconds), "500ms", "1.5h", "1h30m", "2d"; at most a year. */
bool text_to_duration(const char *text, int64_t *milliseconds);
const char *text_from_duration(int64_t milliseconds);
/* "4096", "512k", "64MB", "1.5GiB": in powers of 1024, as Docker has them; at most 1024t. */
bool text_to_size(const char *text, int64_t *bytes);
const char *text_from_size(int64_t bytes);
