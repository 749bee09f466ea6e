#include "tests/unit/unit.h"

#include "common/flagged.h"
#include "worktree/host/copy.h"

static void assert_flag(enum flag flag, const char *paths, const char *more)
{
	strings list = text_words(paths);

	FOR_EACH (path, list)
		if (flag_of(*path, (struct flag_rules){ text_words(more) }) != flag)
			fail_msg("%s does not have the flag %d", *path, flag);
}

TEST(configuration_is_flagged_at_any_depth_and_in_any_case)
{
	assert_flag(FLAG_CONFIGURATION,
		    ".mcp.json a/b/.envrc .CLAUDE/settings.json web/.vscode/x/y lefthook.yml "
		    "Cordon.ini",
		    "");
	assert_flag(FLAG_GIT, "sub/.gitattributes", "");
	assert_flag(FLAG_CI, ".github/workflows/a.yml x/.GitHub/Actions/a Jenkinsfile.release", "");
}

TEST(a_link_in_the_place_of_a_folder_is_flagged)
{
	assert_flag(FLAG_CONFIGURATION, ".claude .github sub/.husky tools tools/hooks",
		    "tools/hooks");
	assert_flag(FLAG_CI, ".gitlab .github/workflows", "");
}

TEST(names_that_only_look_alike_are_not_flagged)
{
	assert_flag(FLAG_NONE,
		    "file my.envrc .envrc.example .claudette/x .github/README.md .git workflows/a "
		    "tools/other tool tools/hooks2/a",
		    "tools/hooks");
}

TEST(a_copied_link_must_stay_inside_whatever_other_links_say)
{
	assert_true(link_stays_inside("a/b", 1));
	assert_true(link_stays_inside("./../../a", 3));
	assert_false(link_stays_inside("../../a", 2));
	assert_false(link_stays_inside("..", 1));
	assert_false(link_stays_inside("/etc", 9));
	assert_false(link_stays_inside("other/..", 9));
}
