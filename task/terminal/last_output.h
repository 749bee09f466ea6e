/* The end of what a task has printed on one stream, for task/advice/. */
#pragma once

#include <stddef.h>

enum { LAST_OUTPUT_MOST = 16384 };

/* A ring. Zeroed, it is empty. */
struct last_output {
	size_t total;
	char bytes[LAST_OUTPUT_MOST];
};

void last_output_add(struct last_output *last, const char *bytes, size_t size);
/* In the pool, with spaces for NULs and for the sequences that set a colour. */
const char *last_output_text(const struct last_output *last);
