#include "base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

const char *text_after(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text);
	size_t suffix_length = strlen(suffix);

	return length >= suffix_length && text_equal(text + length - suffix_length, suffix);
}

bool text_made_of(const char *text, const char *characters)
{
	return text[0] && !text[strspn(text, characters)];
}

void text_copy(char *buffer, size_t size, const char *text)
{
	size_t length = strnlen(text, size - 1);

	memcpy(buffer, text, length);
	buffer[length] = '\0';
}

void text_append(char *buffer, size_t size, const char *format, ...)
{
	size_t used = strlen(buffer);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(buffer + used, size - used, format, arguments);
	va_end(arguments);
}

char *text_trim(char *text)
{
	text += strspn(text, " \t\r\n");
	for (size_t end = strlen(text); end > 0 && strchr(" \t\r\n", text[end - 1]); end--)
		text[end - 1] = '\0';
	return text;
}

strings text_split(const char *text, size_t length, char separator)
{
	strings pieces = { 0 };
	char *copy = pool_slice(text, length);

	for (size_t start = 0; start < length;) {
		const char *found = memchr(copy + start, separator, length - start);
		size_t end = found ? (size_t)(found - copy) : length;

		copy[end] = '\0';
		if (end > start)
			APPEND(pieces, copy + start);
		start = end + 1;
	}
	return pieces;
}

strings text_pieces(const char *text, char separator)
{
	return text ? text_split(text, strlen(text), separator) : (strings){ 0 };
}

strings text_lines(const char *text)
{
	return text_pieces(text, '\n');
}

strings text_words(const char *list)
{
	char *spaced = pool_copy(list);

	for (char *at = spaced; (at = strpbrk(at, ",\t\r\n"));)
		*at = ' ';
	return text_pieces(spaced, ' ');
}

const char *text_join(strings pieces, const char *separator)
{
	size_t size = 1;

	FOR_EACH (piece, pieces)
		size += strlen(*piece) + strlen(separator);

	char *joined = pool_zeroed(size);
	char *end = joined;

	FOR_EACH (piece, pieces)
		end = stpcpy(stpcpy(end, piece == pieces.items ? "" : separator), *piece);
	return joined;
}

void strings_extend(strings *list, const char *const *more)
{
	for (; more && *more; more++)
		APPEND(*list, *more);
}

static int compare_strings(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

void strings_sort_unique(strings *list)
{
	strings unique = { 0 };

	SORT(*list, compare_strings);
	FOR_EACH (item, *list)
		if (item == list->items || !text_equal(item[-1], *item))
			APPEND(unique, *item);
	*list = unique;
}

bool texts_contain(const char *const *texts, size_t count, const char *text)
{
	for (size_t i = 0; i < count; i++)
		if (text_equal(texts[i], text))
			return true;
	return false;
}

bool strings_contain(strings list, const char *text)
{
	return list.count && bsearch(&text, list.items, list.count, sizeof text, compare_strings);
}

bool text_to_number(const char *text, uint64_t most, uint64_t *number)
{
	if (!text_made_of(text, TEXT_DIGITS) || strlen(text) > 19)
		return false;
	*number = strtoull(text, NULL, 10);
	return *number <= most;
}

/* What reorders the text around it, or takes no room and so can hide something. */
static bool is_unseen(uint32_t point)
{
	static const struct {
		uint32_t first, last;
	} ranges[] = {
		{ 0x061c, 0x061c }, { 0x200b, 0x200b }, { 0x200e, 0x200f },   { 0x2028, 0x202e },
		{ 0x2060, 0x2064 }, { 0x2066, 0x2069 }, { 0xe0000, 0xe007f },
	};

	for (size_t i = 0; i < COUNT(ranges); i++)
		if (point >= ranges[i].first && point <= ranges[i].last)
			return true;
	return false;
}

size_t text_character(const char *bytes, size_t size, uint32_t *point)
{
	unsigned lead = (unsigned char)bytes[0];
	size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
	/* The narrower ranges rule out overlong forms, surrogates, and what lies beyond U+10FFFF.
	 */
	unsigned first = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
	unsigned last = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;

	*point = lead;
	if (lead < 0xc2 || lead > 0xf4)
		return lead < 0x80;
	*point &= 0x7fU >> length;
	for (size_t i = 1; i < length && i < size; i++, first = 0x80, last = 0xbf) {
		unsigned byte = (unsigned char)bytes[i];

		if (byte < first || byte > last)
			return 0;
		*point = *point << 6 | (byte & 0x3f);
	}
	return length;
}

static void escape(char *buffer, size_t size, const char *bytes, size_t length, bool backslashes)
{
	size_t used = 0;

	for (size_t at = 0; at < length && used + 4 < size;) {
		uint32_t point;
		size_t plain = text_character(bytes + at, length - at, &point);

		if (plain && plain <= length - at && !text_is_control(point) && !is_unseen(point) &&
		    !(backslashes && point == '\\')) {
			memcpy(buffer + used, bytes + at, plain);
			used += plain;
			at += plain;
		} else {
			snprintf(buffer + used, 5, "\\x%02x", (unsigned char)bytes[at++]);
			used += 4;
		}
	}
	buffer[used] = '\0';
}

void text_escape(char *buffer, size_t size, const char *bytes, size_t length)
{
	escape(buffer, size, bytes, length, false);
}

static const char *escaped_copy(const char *text, bool backslashes)
{
	size_t length = strlen(text);
	char *copy = pool_zeroed(4 * length + 1);

	escape(copy, 4 * length + 1, text, length, backslashes);
	return copy;
}

const char *text_printable(const char *text)
{
	return escaped_copy(text, false);
}

const char *text_encode(const char *text)
{
	return escaped_copy(text, true);
}

const char *text_decode(const char *text)
{
	char *decoded = pool_copy(text);
	char *end = decoded;

	while (*text) {
		if (text_after(text, "\\x") && isxdigit((unsigned char)text[2]) &&
		    isxdigit((unsigned char)text[3])) {
			*end++ = (char)strtoul((char[]){ text[2], text[3], '\0' }, NULL, 16);
			text += 4;
		} else {
			*end++ = *text++;
		}
	}
	*end = '\0';
	return decoded;
}

const char *text_shell_word(const char *word)
{
	if (text_made_of(word, TEXT_ALPHANUMERIC "_-+=:,./@"))
		return word;

	char *quoted = pool_zeroed(4 * strlen(word) + 3);
	char *end = stpcpy(quoted, "'");

	for (; *word; word++)
		end = *word == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, word, 1);
	*end = '\'';
	return quoted;
}

const char *text_counted(int64_t count, const char *thing)
{
	return pool_format("%lld %s%s", (long long)count, thing, count == 1 ? "" : "s");
}
