/* A task can shut a folder or a file of the caller's against the caller. This opens it for a while.
 */
#pragma once

#include <sys/stat.h>

struct lent_rights {
	int folder; /* -1 if nothing was needed, or could be done */
	mode_t mode;
};

/* `about` is what lstat says of `name` in `parent`. */
struct lent_rights rights_lend(int parent, const char *name, const struct stat *about, mode_t bits);
void rights_return(struct lent_rights *lent);

/* Until the end of the scope. */
#define LEND_RIGHTS(...)                                                          \
	__attribute__((cleanup(rights_return), unused)) struct lent_rights lent = \
		rights_lend(__VA_ARGS__)
