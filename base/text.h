/*
 * Pure helpers for text, and the escaping that keeps other people's bytes from acting on a screen.
 */
#pragma once

#include "base/pool.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static inline bool text_equal(const char *left, const char *right)
{
	return strcmp(left, right) == 0;
}

/* The same where either may be NULL, which equals only NULL. */
static inline bool text_same(const char *left, const char *right)
{
	return left && right ? text_equal(left, right) : left == right;
}

/* What follows `prefix` in `text`, or NULL if `text` does not start with it. */
const char *text_after(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* Whether `text` is not empty and has only these characters. */
bool text_made_of(const char *text, const char *characters);

#define TEXT_DIGITS "0123456789"
#define TEXT_HEX TEXT_DIGITS "abcdef"
#define TEXT_LOWER "abcdefghijklmnopqrstuvwxyz"
#define TEXT_ALPHANUMERIC TEXT_LOWER "ABCDEFGHIJKLMNOPQRSTUVWXYZ" TEXT_DIGITS

/* Both cut the text short where it does not fit, and always end it. */
void text_copy(char *buffer, size_t size, const char *text);
PRINTF_LIKE(3) void text_append(char *buffer, size_t size, const char *format, ...);

/* Cuts white space off both ends, in place. */
char *text_trim(char *text);
/* The pieces between separators, in the pool; empty pieces are left out. */
strings text_split(const char *text, size_t length, char separator);
/* The same for all of a string; none for NULL. */
strings text_pieces(const char *text, char separator);
strings text_lines(const char *text);
/* The items of a list with commas or white space between them. */
strings text_words(const char *list);
const char *text_join(strings pieces, const char *separator);
/* Appends a list that ends with NULL, or nothing for NULL. */
void strings_extend(strings *list, const char *const *more);
/* qsort() must not be given the NULL of an empty list. */
#define SORT(list, compare) \
	((list).count ? qsort((list).items, (list).count, sizeof *(list).items, compare) : (void)0)
void strings_sort_unique(strings *list);
/* For an array, and for a list in any order. */
#define TEXT_AMONG(text, array) texts_contain(array, COUNT(array), text)
bool texts_contain(const char *const *texts, size_t count, const char *text);
/* For a sorted list. */
bool strings_contain(strings list, const char *text);

/* A decimal number with no sign and nothing around it. */
bool text_to_number(const char *text, uint64_t most, uint64_t *number);
/* "1 file", "2 files". */
const char *text_counted(int64_t count, const char *thing);

/*
 * The one decoder of UTF-8. Returns the length of the first character, which is above `size` if
 * that is cut short, or 0 if the bytes are invalid.
 */
size_t text_character(const char *bytes, size_t size, uint32_t *point);

static inline bool text_is_control(uint32_t point)
{
	return point < ' ' || (point >= 0x7f && point < 0xa0);
}

/*
 * Writes `bytes` with every control character, direction override and invalid UTF-8 byte as \xNN.
 * Four times the length, plus one, is always room enough.
 */
void text_escape(char *buffer, size_t size, const char *bytes, size_t length);
const char *text_printable(const char *text);
/* A printable form that text_decode() turns back into the very same bytes. */
const char *text_encode(const char *text);
const char *text_decode(const char *text);
/* A word as a shell would need it, for commands that a person is told to run. */
const char *text_shell_word(const char *word);
