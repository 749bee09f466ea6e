#include "tests/unit/unit.h"

#include "base/files.h"
#include "base/process.h"

#include <sys/mman.h>
#include <unistd.h>

#define DEPTH KIB(192)

__attribute__((noinline, no_sanitize_address)) static void use_much_stack(void)
{
	volatile char bytes[DEPTH];

	for (size_t i = 0; i < sizeof bytes; i++)
		bytes[i] = 1;
}

static bool is_in_memory(char *place)
{
	unsigned char flags;

	assert_int_equal(mincore(place - (uintptr_t)place % (size_t)getpagesize(), 1, &flags), 0);
	return flags & 1;
}

TEST(resting_gives_back_the_stack_below_and_keeps_the_stack_in_use)
{
	char kept[KIB(16)];
	char *below = (char *)__builtin_frame_address(0) - DEPTH;

	use_much_stack();
	memset(kept, 'k', sizeof kept);
	assert_true(is_in_memory(below));
	process_rest();
	assert_false(is_in_memory(below));
	for (size_t i = 0; i < sizeof kept; i++)
		assert_int_equal(((volatile char *)kept)[i], 'k');
}
