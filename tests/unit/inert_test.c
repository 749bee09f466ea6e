#include "tests/unit/unit.h"

#include "worktree/in_place/inert.h"

TEST(a_setting_is_inert_only_if_it_can_name_no_program)
{
	assert_true(setting_is_inert("core.bare\nfalse"));
	assert_true(setting_is_inert("remote.a.b.url\nhttps://example.com/a.git"));
	assert_true(setting_is_inert("branch.main.remote\norigin"));
	FOR_EACH (key, text_words("core.fsmonitor core.hookspath core.worktree include.path "
				  "remote.origin.uploadpack remote.origin.promisor filter.a.clean "
				  "submodule.a.update extensions.worktreeconfig alias.st"))
		assert_false(setting_is_inert(pool_format("%s\nx", *key)));
	assert_false(setting_is_inert("remote.origin.url\next::sh"));
	assert_false(setting_is_inert("remote.origin.pushurl\next::sh"));
	assert_false(setting_is_inert("branch.main.remote\next::sh"));
}

/* An index of one entry, and one empty extension. */
static bool is_inert_with(bool is_submodule, const char *path, const char *extension)
{
	char bytes[256] = "DIRC\0\0\0\2\0\0\0\1";
	size_t end = 12 + (62 + strlen(path) + 8) / 8 * 8;

	bytes[12 + 26] = (char)(is_submodule ? 0xe0 : 0x81);
	bytes[12 + 61] = (char)strlen(path);
	text_copy(bytes + 12 + 62, 100, path);
	text_copy(bytes + end, 5, extension);
	return index_is_inert(bytes, end + 8 + 20, 20);
}

TEST(an_index_is_inert_only_if_its_submodules_lie_where_they_are_searched_for)
{
	assert_true(is_inert_with(true, "lib/a", "TREE"));
	assert_true(is_inert_with(false, "node_modules/a", "REUC"));
	FOR_EACH (path, text_words("node_modules a/Site-Packages/b ../a /a a/../../b a/.git/b"))
		assert_false(is_inert_with(true, *path, "TREE"));
	assert_false(is_inert_with(false, "a", "link"));
}
