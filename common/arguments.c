#include "common/arguments.h"

#include <stdint.h>
#include <string.h>

/* The kernel puts the arguments one behind the other. */
static char *original;
static char *copy;
static size_t size;
static strings copied;

strings arguments_adopt(int count, char **words)
{
	if (count < 1)
		return copied;
	original = words[0];
	size = (size_t)(strchr(words[count - 1], '\0') + 1 - original);
	copy = memcpy(pool_zeroed(size), original, size);
	for (int i = 0; i < count; i++)
		APPEND(copied, copy + (words[i] - original));
	return copied;
}

strings arguments_all(void)
{
	return copied;
}

void arguments_wipe(const char *text)
{
	size_t length = strlen(text);
	uintptr_t place = (uintptr_t)text - (uintptr_t)copy;

	if (place < size)
		memset(original + place, 'x', length);
	memset((char *)text, 'x', length);
}
