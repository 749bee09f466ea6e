/*
 * The clock that a file system stamps files by, in nanoseconds. It is coarser than the machine's,
 * and on NFS it is the server's, so it is read by touching a `path` of cordon's there.
 */
#pragma once

#include <stdint.h>
#include <time.h>

#define NANOSECONDS_A_SECOND INT64_C(1000000000)

static inline int64_t nanoseconds_of(struct timespec time)
{
	return time.tv_sec * NANOSECONDS_A_SECOND + time.tv_nsec;
}

/* 0 if it cannot be read. */
int64_t file_clock(const char *path);
/* Waits until every file that is written gets a later time than `time`, for up to 3 seconds. */
void file_clock_pass(const char *path, int64_t time);
/* The same for the present second, by which git and some build tools tell files apart. */
void file_clock_pass_second(const char *path);
