/* Making a call in a child process, so that what it changes or allocates ends with that. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <sys/types.h>

struct child {
	pid_t pid;
	struct error *outcome; /* shared memory, as the child may close every descriptor */
};

/* Zeroed memory in which a later child can leave its results; NULL if there is none. */
void *child_share(size_t size);
struct child child_fork(void);
_Noreturn void child_exit(struct child child, int result, const struct error *err);
int child_wait(struct child child, const char *name, struct error *err);

/* Waits for `call`. Returns 0, or -1 with its `err`. `name` is for a child that never answers. */
#define IN_CHILD(name, call, err)                      \
	({                                             \
		struct child child_ = child_fork();    \
		if (child_.pid == 0)                   \
			child_exit(child_, call, err); \
		child_wait(child_, name, err);         \
	})
