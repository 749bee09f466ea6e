/* What the user types into `cordon attach`. */
#include "tests/fuzz/fuzz.h"

#include "task/terminal/detach_keys.h"

#include <stdlib.h>

/* Nothing is changed or lost: it is passed on, still held, or comes after the keys that leave. */
static void fuzz(struct slice input)
{
	struct detach_keys keys = { 0 };
	char *passed = malloc(input.size + DETACH_HELD_MOST);
	size_t half = input.size / 2;

	assert(passed);

	size_t size = detach_keys_sift(&keys, input.bytes, half, passed);

	size += detach_keys_sift(&keys, input.bytes + half, input.size - half, passed + size);
	assert(keys.were_typed ? size + keys.held < input.size : size + keys.held == input.size);
	assert(!memcmp(passed, input.bytes, size));
	assert(!memcmp(keys.holding, input.bytes + size, keys.held));
	free(passed);
}
