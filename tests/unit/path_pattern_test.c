#include "tests/unit/unit.h"

#include "common/path_pattern.h"
#include "policy/parser.h"

static bool matches(const char *folder, const char *rest, const char *path)
{
	struct path_pattern pattern;
	pattern_state state = PATTERN_AT_ROOT;

	assert_int_equal(path_pattern_make(folder, rest, &pattern, IGNORED), 0);
	FOR_EACH (name, text_pieces(path, '/'))
		state = path_pattern_step(&pattern, state, *name, false);
	return path_pattern_matches(&pattern, state, text_ends_with(path, "/"));
}

TEST(two_stars_are_any_number_of_folders)
{
	assert_true(matches("/r", "**/a", "/r/a"));
	assert_true(matches("/r", "**/**/a/**/b", "/r/a/x/a/y/b"));
	assert_false(matches("/r", "**/a", "/r/a/b"));
	assert_false(matches("/r", "*/a", "/r/x/y/a"));
	assert_true(matches("/r", "a/**", "/r/a/b/c"));
	assert_false(matches("/r", "a/**", "/r/a/"));
}

TEST(the_folder_of_a_pattern_is_literal)
{
	assert_true(matches("/[a]\\/**", "?", "/[a]\\/**/x"));
	assert_false(matches("/[a]", "?", "/a/x"));
	assert_false(matches("/**", "?", "/a/x"));
}

TEST(the_deepest_pattern_fits_its_state)
{
	const char *folders = "";

	for (int i = 0; i < 59; i++)
		folders = pool_format("%sa/", folders);
	assert_true(matches("/", pool_format("%s**", folders), pool_format("/%sb/c", folders)));
}

TEST(a_restored_policy_has_its_patterns_and_needs_no_match)
{
	const char *line = pool_format("copy = %s/\\[a]/**/b/", unit_folder());
	struct policy_parser parser = parser_defaults();
	strings lines = text_lines(pool_format("%s\nworktreeinclude = !/r/a", line));

	assert_int_equal(policy_restore(&parser, lines, IGNORED), 0);
	assert_string_equal(text_join(policy_describe(&parser.policy), "\n"), line);
	assert_false(parser.policy.workspace.copy_patterns.items[0].required);
}
