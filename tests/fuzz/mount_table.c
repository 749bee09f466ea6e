#include "tests/fuzz/fuzz.h"

#include "mounts/table.h"

/* As the kernel writes it. */
static const char *escaped(const char *path)
{
	size_t size = 4 * strlen(path) + 1;
	char *text = pool_zeroed(size);

	for (; *path; path++)
		text_append(text, size, strchr(" \t\n\\", *path) ? "\\%03o" : "%c", *path);
	return text;
}

/* No name of a folder can pass for another field, or for another mount. */
static void check_path(const char *path)
{
	const char *field = escaped(path);
	mount_table table = { 0 };

	assert(mount_table_parse(
		       pool_format("7 1 0:5 %s %s rw shared:1 - ext4 %s ro\n", field, field, field),
		       &table, IGNORED) == 0);
	assert(table.count == 1 && text_equal(table.items->point, path) &&
	       text_equal(table.items->root, path) && text_equal(table.items->type, "ext4") &&
	       !table.items->read_only);
}

static void fuzz(struct slice input)
{
	mount_table table = { 0 };
	struct error err;

	check_result(mount_table_parse(pool_copy(text_of(input)), &table, &err), &err);
	check_path(pool_format("/%.255s", text_of(input)));
}
