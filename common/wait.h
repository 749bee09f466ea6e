#pragma once

#include <errno.h>
#include <poll.h>
#include <stdbool.h>

/* Whether there is input, or its end, within `most` milliseconds; -1 is no limit. Sets errno. */
static inline bool wait_readable(int fd, int most)
{
	errno = ETIMEDOUT;
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, most) == 1;
}
