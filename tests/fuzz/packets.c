/* What a long-running filter says, as its job reads it: lines, a file, and lines again. */
#include "tests/fuzz/fuzz.h"

#include "worktree/host/packets.h"

static void check_lines(int from)
{
	off_t start = lseek(from, 0, SEEK_CUR);
	strings lines = { 0 };
	char last[4];

	if (packets_take_lines(from, &lines) < 0)
		return;

	off_t end = lseek(from, 0, SEEK_CUR);

	/* Only a flush packet ends them. */
	assert(end - start >= 4 && pread(from, last, 4, end - 4) == 4 &&
	       memcmp(last, "0000", 4) == 0);
	packets_value(lines, "status");
}

static void check_way_back(struct slice contents)
{
	autoclose int file = open_memory_file(contents.bytes, contents.size);
	autoclose int wire = open_memory_file("", 0);
	autoclose int copy = open_memory_file("", 0);
	char *bytes = pool_zeroed(contents.size + 1);

	assert(packets_send_file(wire, file) == 0 && lseek(wire, 0, SEEK_SET) == 0 &&
	       packets_take_file(wire, copy) == 0);
	assert(pread(copy, bytes, contents.size + 1, 0) == (ssize_t)contents.size &&
	       memcmp(bytes, contents.bytes, contents.size) == 0);
}

static void fuzz(struct slice input)
{
	autoclose int from = open_memory_file(input.bytes, input.size);
	autoclose int file = open_memory_file("", 0);

	check_lines(from);
	packets_take_file(from, file);
	assert(lseek(file, 0, SEEK_END) <= (off_t)input.size);
	check_lines(from);
	check_way_back(input);
}
