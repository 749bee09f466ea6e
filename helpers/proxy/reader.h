/*
 * The one way in which the proxy reads a task's bytes. A slice is a pointer and a length, and
 * these functions only ever make it shorter, so no parser on top of them can read out of bounds.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct slice {
	const char *bytes;
	size_t size;
};

struct slice slice_of(const char *text);

/* Each takes from the front of `from`, or returns false and leaves it as it was. */
bool read_bytes(struct slice *from, size_t count, struct slice *taken);
/* A big-endian number of `width` bytes, at most 4. */
bool read_number(struct slice *from, size_t width, uint32_t *number);
/* Such a number, and then that many bytes. */
bool read_counted(struct slice *from, size_t width, struct slice *taken);
/* Up to the first `stop`, which is dropped. */
bool read_until(struct slice *from, char stop, struct slice *taken);
/* Up to LF or CRLF, which is dropped. */
bool read_line(struct slice *from, struct slice *line);
/* `word` in any letter case. */
bool read_word(struct slice *from, const char *word);
/* Up to the first of `stops`, which stays, or to the end. */
struct slice read_before(struct slice *from, const char *stops);

/* In any letter case. */
bool slice_is(struct slice slice, const char *word);
/* Whether it is not empty and has only these characters. */
bool slice_made_of(struct slice slice, const char *characters);
struct slice slice_trimmed(struct slice slice);

/* The other direction: a buffer that notes an overflow instead of having one. */
struct writer {
	char *bytes;
	size_t capacity;
	size_t size;
	bool overflowed;
};

void write_slice(struct writer *to, struct slice slice);
void write_text(struct writer *to, const char *text);
void write_number(struct writer *to, size_t width, uint32_t number);
struct slice written(const struct writer *to);
