/* The index of a repository that a task made. */
#include "tests/fuzz/fuzz.h"

#include "worktree/in_place/inert.h"

static void fuzz(struct slice input)
{
	index_is_inert(input.bytes, input.size, 32);
	/* Each byte is accounted for. */
	if (index_is_inert(input.bytes, input.size, 20))
		assert(!index_is_inert(input.bytes, input.size - 1, 20));
}
