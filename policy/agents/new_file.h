/* replace_file(), for a file whose mode or time matters from its first moment. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

struct new_file {
	const char *bytes;
	size_t size; /* 0 for a string */
	mode_t mode;
	const struct timespec *time; /* NULL for now */
	bool is_durable;	     /* `folder` is then open for reading */
};

/* Returns -1 and sets errno. */
int new_file_put(int folder, const char *name, struct new_file file);
