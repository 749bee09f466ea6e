#include "tests/unit/parsing.h"

TEST(caches_and_profiles_are_restored_from_their_description)
{
	const char *text = "cache = NPM\ncache = own:~/a//b/../c\ncache = npm\nprofile = aider\n";

	assert_int_equal(parse_text(text), 0);
	/* Their values are not described, and the caller may have the profile's. */
	parser.policy.variables.count = 0;
	assert_contains(description(), "profile = aider; cache = npm; cache = own:~/a/c/; "
				       "cache = aider-state; allow = api.anthropic.com; ");
	/* The other lines have all of it that shapes a wall. */
	parser.policy.profiles.count = 0;
	restore();
}

TEST(caches_overlap_only_at_the_edge_of_a_name)
{
	struct cache longer;
	struct cache above;
	struct cache at_file;

	assert_int_equal(cache_parse("a:~/.cache/pipenv", &longer, &err), 0);
	assert_int_equal(cache_parse("a:~/.cache", &above, &err), 0);
	assert_int_equal(cache_parse("a:~/.cargo/.package-cache", &at_file, &err), 0);
	assert_false(caches_overlap(&longer, cache_known("pip")));
	assert_true(caches_overlap(&above, cache_known("pip")));
	assert_true(caches_overlap(cache_known("cargo"), &at_file));
}
