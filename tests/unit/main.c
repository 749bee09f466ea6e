#include "tests/unit/unit.h"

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

const char *unit_file(const char *name, const char *text)
{
	const char *path = path_join(unit_folder(), name);

	assert_int_equal(create_file(AT_FDCWD, path, text), 0);
	return path;
}

struct rule rule_of(const char *text)
{
	struct rule rule;
	struct error err;

	if (rule_parse(text, &rule, &err) != 0)
		fail_msg("%s: %s", text, err.text);
	return rule;
}

int main(void)
{
	if (!mkdtemp(scratch))
		return 1;

	int failures = _cmocka_run_group_tests("cordon", tests.items, tests.count, NULL, NULL);

	return remove_tree(AT_FDCWD, scratch) < 0 || failures > 0;
}
