#include "tests/unit/unit.h"

#include "core/files.h"
#include "core/process.h"

#include <sys/mman.h>
#include <unistd.h>

/* Returns a page that lies deep in a frame that is then gone. */
__attribute__((noinline, no_sanitize_address)) static uintptr_t use_much_stack(void)
{
	volatile char bytes[KIB(192)];
	uintptr_t middle = (uintptr_t)&bytes[sizeof bytes / 2];

	for (size_t i = 0; i < sizeof bytes; i++)
		bytes[i] = 1;
	return middle - middle % (uintptr_t)getpagesize();
}

static bool is_in_memory(uintptr_t page)
{
	unsigned char flags;

	assert_int_equal(mincore((void *)page, 1, &flags), 0);
	return flags & 1;
}

TEST(resting_gives_back_the_stack_below_and_keeps_the_stack_in_use)
{
	char kept[KIB(16)];
	uintptr_t page = use_much_stack();

	memset(kept, 'k', sizeof kept);
	assert_true(is_in_memory(page));
	process_rest();
	assert_false(is_in_memory(page));
	for (size_t i = 0; i < sizeof kept; i++)
		assert_int_equal(((volatile char *)kept)[i], 'k');
}
