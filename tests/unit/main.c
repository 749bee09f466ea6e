#include "tests/unit/unit.h"

#include "base/files.h"
#include "base/path.h"
#include "common/remove.h"

#include <stdlib.h>
#include <sys/stat.h>

static LIST(struct CMUnitTest) tests;
static char scratch[] = "/tmp/cordon-unit-XXXXXX";

void unit_register(const char *name, CMUnitTestFunction test)
{
	APPEND(tests, (struct CMUnitTest){ .name = name, .test_func = test });
}

const char *unit_folder(void)
{
	const char *folder = path_join(scratch, random_hex(8));

	assert_int_equal(mkdir(folder, 0700), 0);
	return folder;
}

int main(void)
{
	if (!mkdtemp(scratch))
		return 1;

	int failures = _cmocka_run_group_tests("cordon", tests.items, tests.count, NULL, NULL);

	return remove_tree(AT_FDCWD, scratch) < 0 || failures > 0;
}
