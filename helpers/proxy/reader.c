#include "helpers/proxy/reader.h"

#include <string.h>
#include <strings.h>

struct slice slice_of(const char *text)
{
	return (struct slice){ text, strlen(text) };
}

bool read_bytes(struct slice *from, size_t count, struct slice *taken)
{
	if (count > from->size)
		return false;
	*taken = (struct slice){ from->bytes, count };
	if (count)
		*from = (struct slice){ from->bytes + count, from->size - count };
	return true;
}

bool read_number(struct slice *from, size_t width, uint32_t *number)
{
	struct slice digits;

	if (!read_bytes(from, width, &digits))
		return false;
	*number = 0;
	for (size_t i = 0; i < width; i++)
		*number = *number << 8 | (unsigned char)digits.bytes[i];
	return true;
}

bool read_counted(struct slice *from, size_t width, struct slice *taken)
{
	struct slice rest = *from;
	uint32_t count;

	if (!read_number(&rest, width, &count) || !read_bytes(&rest, count, taken))
		return false;
	*from = rest;
	return true;
}

bool read_until(struct slice *from, char stop, struct slice *taken)
{
	const char *found = from->size ? memchr(from->bytes, stop, from->size) : NULL;
	struct slice dropped;

	return found && read_bytes(from, (size_t)(found - from->bytes), taken) &&
	       read_bytes(from, 1, &dropped);
}

bool read_line(struct slice *from, struct slice *line)
{
	if (!read_until(from, '\n', line))
		return false;
	if (line->size && line->bytes[line->size - 1] == '\r')
		line->size--;
	return true;
}

bool read_word(struct slice *from, const char *word)
{
	struct slice rest = *from;
	struct slice taken;

	if (!read_bytes(&rest, strlen(word), &taken) || !slice_is(taken, word))
		return false;
	*from = rest;
	return true;
}

static bool is_one_of(char byte, const char *characters)
{
	return byte && strchr(characters, byte);
}

struct slice read_before(struct slice *from, const char *stops)
{
	struct slice taken = { from->bytes, 0 };
	size_t count = 0;

	while (count < from->size && !is_one_of(from->bytes[count], stops))
		count++;
	read_bytes(from, count, &taken);
	return taken;
}

bool slice_is(struct slice slice, const char *word)
{
	return slice.size == strlen(word) &&
	       (!slice.size || strncasecmp(slice.bytes, word, slice.size) == 0);
}

bool slice_made_of(struct slice slice, const char *characters)
{
	for (size_t i = 0; i < slice.size; i++)
		if (!is_one_of(slice.bytes[i], characters))
			return false;
	return slice.size > 0;
}

struct slice slice_trimmed(struct slice slice)
{
	while (read_word(&slice, " ") || read_word(&slice, "\t"))
		;
	while (slice.size && is_one_of(slice.bytes[slice.size - 1], " \t"))
		slice.size--;
	return slice;
}

void write_slice(struct writer *to, struct slice slice)
{
	if (slice.size > to->capacity - to->size) {
		to->overflowed = true;
	} else if (slice.size) {
		memcpy(to->bytes + to->size, slice.bytes, slice.size);
		to->size += slice.size;
	}
}

void write_text(struct writer *to, const char *text)
{
	write_slice(to, slice_of(text));
}

void write_number(struct writer *to, size_t width, uint32_t number)
{
	while (width--)
		write_slice(to, (struct slice){ &(char){ (char)(number >> 8 * width) }, 1 });
}

struct slice written(const struct writer *to)
{
	return (struct slice){ to->bytes, to->size };
}
