#include "tests/unit/unit.h"

#include "policy/parser.h"

TEST(caches_and_profiles_are_restored_from_their_description)
{
	struct policy_parser parser = parser_defaults();
	struct policy_parser restored = parser_defaults();
	struct error err;

	assert_int_equal(policy_take_text(&parser, "/policy.ini",
					  "cache = NPM\ncache = own:~/a//b/../c\ncache = npm\n"
					  "profile = codex\n",
					  &err),
			 0);
	/* Their values are not described, and the caller may have the profile's. */
	parser.policy.variables.count = 0;

	strings lines = policy_describe(&parser.policy);

	assert_contains(text_join(lines, "; "), "cache = npm; cache = own:~/a/c/; "
						"cache = codex-state; allow = api.openai.com; ");
	assert_int_equal(policy_restore(&restored, lines, &err), 0);
	assert_string_equal(policy_revision(&restored.policy), policy_revision(&parser.policy));
}

TEST(caches_overlap_only_at_the_edge_of_a_name)
{
	struct cache longer;
	struct cache above;
	struct cache at_file;
	struct error err;

	assert_int_equal(cache_parse("a:~/.cache/pipenv", &longer, &err), 0);
	assert_int_equal(cache_parse("a:~/.cache", &above, &err), 0);
	assert_int_equal(cache_parse("a:~/.cargo/.package-cache", &at_file, &err), 0);
	assert_false(caches_overlap(&longer, cache_known("pip")));
	assert_true(caches_overlap(&above, cache_known("pip")));
	assert_true(caches_overlap(cache_known("cargo"), &at_file));
}
