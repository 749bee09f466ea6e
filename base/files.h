/*
 * Small operations on files. Like the system calls beneath them they return -1 or NULL and set
 * errno, because only the caller knows what the file was for. Every descriptor is close-on-exec.
 */
#pragma once

#include "base/pool.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/types.h>

#define KIB(count) ((size_t)(count) << 10)
#define MIB(count) ((size_t)(count) << 20)

/* openat() that follows no symbolic link, in any part of the path. */
int open_without_links(int folder, const char *path, int flags, mode_t mode);
/* The same for a directory, by O_PATH. */
int open_directory(int folder, const char *path);
/* An unnamed file in memory that holds `size` bytes, positioned at its start. */
int open_memory_file(const char *bytes, size_t size);
/* The same, which nobody can change. */
int open_sealed_file(const char *bytes, size_t size);

/* The rest of an open file, in the pool and ended by a NUL; EFBIG past `most` bytes. */
char *read_rest(int fd, size_t most, size_t *size);
/* The same from its start. */
char *read_whole(int fd, size_t most, size_t *size);
/* The same for a named regular file. It never waits for a FIFO or a device. `size` may be NULL. */
char *read_file(int folder, const char *path, size_t most, size_t *size);
/* The text of a symlink, in the pool; EINVAL for any other file. "" is `folder` itself. */
const char *read_link(int folder, const char *path);
/* A one-line file such as a sysctl, trimmed; "" if it cannot be read. */
const char *read_setting(const char *path);

/* Opens a folder for next_entry(), which leaves out "." and "..". It follows no final link. */
DIR *open_listing(int folder, const char *path);
const struct dirent *next_entry(DIR *listing);
/* It has no turn for a NULL listing. */
#define FOR_EACH_ENTRY(entry, listing)                                            \
	for (const struct dirent *entry /* NOLINT(bugprone-macro-parentheses) */; \
	     (listing) && ((entry) = next_entry(listing));)
int list_folder(int folder, const char *path, strings *names);
/* Sorted, and as many as can be read. */
strings names_in(int folder, const char *path);

/* For S_ISDIR() and the like, with the flags of fstatat(); 0 if it cannot be told. */
mode_t file_mode(int folder, const char *path, int flags);
/* A link counts, wherever it leads. */
bool file_exists(int folder, const char *path);
bool are_one_file(int left, int right);

int write_all(int fd, const void *bytes, size_t size);
/* Makes a new file; EEXIST if the name is taken, by a link too. */
int create_file(int folder, const char *path, const char *text);
/* Puts a new file in the place of whatever has that name, a link too, in one step. */
int replace_file(int folder, const char *path, const char *text);
/* Writes to an existing file in one call, as the kernel's settings demand. */
int write_setting(const char *path, const char *text);
/* mkdir -p. It follows links, so it is for paths that no task has had a hand in. */
int make_folders(const char *path, mode_t mode);

/* `length` random hexadecimal digits, at most 64. */
const char *random_hex(size_t length);
