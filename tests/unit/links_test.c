#include "tests/unit/unit.h"

#include "base/cleanup.h"
#include "common/links.h"

#include <linux/openat2.h>
#include <sys/syscall.h>

static const char *random_path(unsigned *seed)
{
	static const char *const names[] = { "a", "b", "x", "y", ".", "..", "" };
	const char *path = names[rand_r(seed) % (int)COUNT(names)];

	for (int more = rand_r(seed) % 4; more > 0; more--)
		path = pool_format("%s/%s", path, names[rand_r(seed) % (int)COUNT(names)]);
	return path[0] ? path : "/";
}

/* Directories a and b, two deep, with links x and y in each that lead anywhere. */
static void grow(const char *folder, int depth, unsigned *seed)
{
	assert_int_equal(make_folders(folder, 0700), 0);
	assert_int_equal(symlink(random_path(seed), path_join(folder, "x")), 0);
	assert_int_equal(symlink(random_path(seed), path_join(folder, "y")), 0);
	for (const char *name = "ab"; *name && depth < 2; name++)
		grow(pool_format("%s/%c", folder, *name), depth + 1, seed);
}

/* NULL for a loop. */
static const char *end_of(const char *root, const char *folder, const char *path)
{
	struct walk walk = { .root = root, .folder = folder, .rest = path };

	while (walk_next(&walk))
		walk_read_link(&walk);
	return walk.has_looped ? NULL : path_moved(walk.folder, "/", root ? root : "/");
}

static void compare(const char *top, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
	autoclose int root = open(top, O_PATH | O_CLOEXEC);
	autoclose int found = (int)syscall(SYS_openat2, root, path, &how, sizeof how);

	if (found >= 0)
		assert_string_equal(end_of(top, "/", path),
				    read_link(AT_FDCWD, pool_format("/proc/self/fd/%d", found)));
	else if (errno == ELOOP)
		assert_null(end_of(top, "/", path));

	char *real = realpath(path_join(top, path), NULL);

	if (real)
		assert_string_equal(end_of(NULL, "/", path_join(top, path)), real);
	free(real);
}

TEST(a_walk_ends_where_realpath_does_and_within_a_root_where_openat2_does)
{
	for (unsigned tree = 0, seed = 1; tree < 20; tree++) {
		const char *top = path_resolve(unit_folder());

		grow(top, 0, &seed);
		for (int i = 0; i < 100; i++)
			compare(top, random_path(&seed));
	}
}

TEST(a_walk_follows_as_many_links_as_the_kernel)
{
	const char *top = path_resolve(unit_folder());

	for (int i = 1; i <= LINKS_MOST + 1; i++)
		assert_int_equal(symlink(i == 1 ? "." : pool_format("%d", i - 1),
					 pool_format("%s/%d", top, i)),
				 0);
	assert_string_equal(end_of(NULL, top, "40"), top);
	assert_null(end_of(NULL, top, "41"));
}
