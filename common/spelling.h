#pragma once

#include <stddef.h>

/*
 * The edit distance, for "did you mean": two swapped letters count as one slip, and case as none.
 * Words over 63 bytes are far from everything.
 */
size_t text_distance(const char *left, const char *right);
