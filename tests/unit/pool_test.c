#include "tests/unit/unit.h"

#include "base/pool.h"

#include <malloc.h>

static size_t heap_in_use(void)
{
	struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd;
}

static void take_much(int depth)
{
	POOL_SCOPE;
	const char *own = pool_format("depth %d", depth);

	for (int i = 0; i < 1000; i++)
		pool_zeroed(1000);
	if (depth)
		take_much(depth - 1);
	assert_string_equal(own, pool_format("depth %d", depth));
}

TEST(a_scope_frees_what_was_taken_within_it_and_nothing_older)
{
	const char *older = pool_copy("older");
	size_t before = heap_in_use();

	take_much(2);
	assert_true(heap_in_use() < before + 100000);
	assert_string_equal(pool_copy("newer"), "newer");
	assert_string_equal(older, "older");
}
