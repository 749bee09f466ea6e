#include "tests/unit/unit.h"

#include "cli/init/init.h"
#include "common/manifests.h"

TEST(every_file_by_which_init_knows_a_tool_is_a_manifest)
{
	strings patterns = project_tool_files();

	assert_true(patterns.count > 20);
	/* A pattern's own * stands in for any text. */
	FOR_EACH (pattern, patterns)
		if (!is_manifest(*pattern) || !is_manifest(path_join("a/b", *pattern)))
			fail_msg("%s is missing from common/manifests.c", *pattern);
}

TEST(other_files_are_no_manifests)
{
	FOR_EACH (path, text_words("config a/config.toml x.cargo/config .cargo/a/config CLAUDE.md "
				   "package.json/a my-package.json /"))
		if (is_manifest(*path))
			fail_msg("%s counts as a manifest", *path);
}
