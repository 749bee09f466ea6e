#include "core/pool.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Each allocation is its own block, so that the sanitizers see its bounds. */
struct block {
	struct block *next;
	alignas(max_align_t) char bytes[];
};

static struct block *volatile blocks;

void *pool_zeroed(size_t size)
{
	struct block *block = calloc(1, sizeof *block + size);

	if (!block) {
		fputs("cordon: out of memory\n", stderr);
		_exit(STATUS_FAILED);
	}
	block->next = blocks;
	blocks = block;
	return block->bytes;
}

char *pool_slice(const char *text, size_t length)
{
	return memcpy(pool_zeroed(length + 1), text, length);
}

char *pool_copy(const char *text)
{
	return pool_slice(text, strlen(text));
}

char *pool_format(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	int length = vsnprintf(NULL, 0, format, arguments);
	va_end(arguments);

	size_t size = length < 0 ? 1 : (size_t)length + 1;
	char *text = pool_zeroed(size);

	va_start(arguments, format);
	vsnprintf(text, size, format, arguments);
	va_end(arguments);
	return text;
}

void *pool_grow(void *items, size_t count, size_t item_size)
{
	/* The capacity is the next power of two, plus one zeroed item that ends the list. */
	if (items && (count & (count - 1)) != 0)
		return items;

	void *larger = pool_zeroed((2 * count + 2) * item_size);

	if (items)
		memcpy(larger, items, count * item_size);
	return larger;
}
