/* A tar stream that is extracted on the host, here with no root around it to hold it in. */
#include "tests/fuzz/fuzz.h"

#include "common/remove.h"
#include "helpers/unpack/copy.h"

#include <sys/stat.h>

static void check_tree(int outer, const char *name)
{
	mode_t mode = file_mode(outer, name, AT_SYMLINK_NOFOLLOW);

	assert(!(mode & (S_ISUID | S_ISGID)) && (S_ISREG(mode) || S_ISDIR(mode) || S_ISLNK(mode)));

	autoclose int folder = S_ISDIR(mode) && fchmodat(outer, name, S_IRWXU, 0) == 0
				       ? open_directory(outer, name)
				       : -1;

	FOR_EACH (entry, folder < 0 ? (strings){ 0 } : names_in(folder, "."))
		check_tree(folder, *entry);
}

/* Or hardly any change to a header would get past libarchive. */
static const char *with_right_sums(struct slice input)
{
	enum { BLOCK = 512, SUM_AT = 148, SUM_SIZE = 8, MAGIC_AT = 257 };
	char *bytes = memcpy(pool_zeroed(input.size + 1), input.bytes, input.size);

	for (size_t at = 0; at + BLOCK <= input.size; at += BLOCK) {
		unsigned sum = 0;

		if (!text_after(bytes + at + MAGIC_AT, "ustar"))
			continue;
		memset(bytes + at + SUM_AT, ' ', SUM_SIZE);
		for (size_t i = 0; i < BLOCK; i++)
			sum += (unsigned char)bytes[at + i];
		snprintf(bytes + at + SUM_AT, SUM_SIZE, "%06o", sum);
	}
	return bytes;
}

static void fuzz(struct slice input)
{
	const char *witness = scratch_file("around/witness", (struct slice){ "", 0 });
	const char *around = path_parent(witness);
	struct copy_order order = { PLACE_HOST, .path = path_join(around, "copy") };

	/* Into a folder that is there, and under a new name. */
	for (int turn = 0; turn < 2; turn++) {
		autoclose int stream = open_memory_file(with_right_sums(input), input.size);
		struct copy_report report = { 0 };
		struct error err;
		struct stat about;

		order.is_users_stream = turn == 0 && mkdir(order.path, S_IRWXU) == 0;
		check_result(copy_extract(&order, stream, &report, &err), &err);
		if (file_exists(AT_FDCWD, order.path))
			check_tree(AT_FDCWD, order.path);
		assert(lstat(witness, &about) == 0 && about.st_nlink == 1 && !about.st_size);
		assert(remove_tree(AT_FDCWD, order.path) == 0);
		assert(names_in(AT_FDCWD, around).count == 1);
	}
}
