#include "base/pool.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct pool_block {
	struct pool_block *next;
	size_t size;
	alignas(max_align_t) char bytes[];
};

/*
 * Small allocations share a block, except in a scope and under the sanitizer, which is to see each
 * one's bounds. A block is so large that malloc() maps it apart. Its pages are then touched only
 * when they are used, and stay shared after a fork, as nothing that is freed lies among them.
 */
enum { SHARED_BLOCK = 256 << 10 };
#ifdef __SANITIZE_ADDRESS__
enum { SHARED_MOST = 0 };
#else
enum { SHARED_MOST = 16 << 10 };
#endif

static struct pool_block *volatile blocks; /* the newest first */
static unsigned scopes;

static char *new_block(size_t size)
{
	struct pool_block *block = calloc(1, sizeof *block + size);

	if (!block) {
		fputs("cordon: out of memory\n", stderr);
		_exit(STATUS_FAILED);
	}
	block->next = blocks;
	block->size = size;
	blocks = block;
	return block->bytes;
}

struct pool_block *pool_scope_begin(void)
{
	scopes++;
	return blocks;
}

void pool_scope_end(struct pool_block *const *mark)
{
	int code = errno;

	while (blocks != *mark) {
		struct pool_block *block = blocks;

		blocks = block->next;
		explicit_bzero(block->bytes, block->size);
		free(block);
	}
	scopes--;
	errno = code;
}

void *pool_zeroed(size_t size)
{
	static char *spare;
	static size_t left;
	size_t rounded = (size | (alignof(max_align_t) - 1)) + 1;

	if (scopes || size > SHARED_MOST || rounded > SHARED_MOST)
		return new_block(size);
	if (!spare || rounded > left) {
		left = SHARED_BLOCK;
		spare = new_block(left);
	}
	left -= rounded;
	return spare + left;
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
	char draft[256];
	va_list arguments;

	va_start(arguments, format);
	int length = vsnprintf(draft, sizeof draft, format, arguments);
	va_end(arguments);

	if (length < (int)sizeof draft)
		return pool_slice(draft, length < 0 ? 0 : (size_t)length);

	size_t size = (size_t)length + 1;
	char *text = pool_zeroed(size);

	va_start(arguments, format);
	vsnprintf(text, size, format, arguments);
	va_end(arguments);
	return text;
}

void *pool_copy_items(const void *items, size_t count, size_t item_size)
{
	/* Room up to the next power of two, and for one zeroed item that ends the list. */
	void *copy = pool_zeroed((2 * count + 2) * item_size);

	return items ? memcpy(copy, items, count * item_size) : copy;
}

void *pool_grow(void *items, size_t count, size_t item_size)
{
	return items && (count & (count - 1)) != 0 ? items
						   : pool_copy_items(items, count, item_size);
}
