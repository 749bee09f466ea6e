/* The one way to clean up: attributes that release a variable when its scope ends. */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* Closes a descriptor if it is open, marks it closed, and leaves errno alone. */
static inline void close_fd(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

static inline void close_directory(DIR **directory)
{
	if (*directory)
		closedir(*directory);
}

/* Moves a descriptor out of an autoclose variable. */
static inline int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

#define autoclose __attribute__((cleanup(close_fd)))
#define autoclosedir __attribute__((cleanup(close_directory)))
