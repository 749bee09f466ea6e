#include "tests/unit/parsing.h"

TEST(options_end_at_the_command)
{
	const char *const *words =
		ARGUMENTS("-qeA=1", "--allow=a.test", "--timeout", "2m", "ls", "--rm");

	assert_int_equal(parse_words(words), 0);
	assert_string_equal(description(), "env = A; allow = a.test; timeout = 2m");
	assert_true(parser.invocation.quiet);
	assert_false(parser.invocation.remove);
	assert_string_equal(options_split(policy_options, words).operands[0], "ls");
	assert_int_equal(parse("--", "--rm"), 0);
	assert_string_equal(options_split(policy_options, ARGUMENTS("--", "--rm")).operands[0],
			    "--rm");
}

TEST(an_unknown_option_is_named_with_its_nearest)
{
	assert_int_equal(parse("--alow", "a.test"), -1);
	assert_string_equal(err.text, "unknown option --alow; did you mean --allow?");
	assert_int_equal(parse("--allow"), -1);
	assert_contains(err.text, "--allow needs a value");
}

TEST(an_error_does_not_repeat_the_value_of_a_variable)
{
	assert_int_equal(parse("-e", "A B=hunter2"), -1);
	assert_null(strstr(err.text, "hunter2"));
}

TEST(the_revision_follows_the_walls_and_nothing_else)
{
	assert_int_equal(parse("--allow", "a.test", "-e", "K=1", "--name", "x"), 0);

	const char *revision = policy_revision(&parser.policy);

	assert_int_equal(parse("-e", "K=2", "--allow", "A.test.", "--name", "y", "-q"), 0);
	assert_string_equal(policy_revision(&parser.policy), revision);
	assert_int_equal(parse("--allow", "a.test:22", "-e", "K=1"), 0);
	assert_string_not_equal(policy_revision(&parser.policy), revision);
}

/* Or it would change the walls and not policy_rev. A group counts by the rules that it becomes. */
TEST(every_field_of_the_policy_that_an_option_sets_has_its_lines)
{
	for (const struct option *option = policy_options; option->name; option++) {
		bool is_described = text_equal(option->name, "group");

		for (const struct option *row = policy_options; row->name; row++)
			is_described |= row->offset == option->offset && row->rank > 0 &&
					row->rank <= RANK_MOST;
		assert_true(is_described == (option->offset < sizeof(struct policy)));
	}
}

TEST(a_copy_takes_more_options_without_changing_its_original)
{
	const char *const *words =
		ARGUMENTS("-eA=1", "-lk", "--deny=a.test", "--tmpfs=/a", "--protect=a");
	const struct command_line more = options_split(policy_options, words);

	/* A list of three has room for a fourth. */
	assert_int_equal(parse_words(words), 0);
	assert_int_equal(options_take(&more, &parser, &err), 0);
	assert_int_equal(options_take(&more, &parser, &err), 0);

	struct policy_parser copy = parser_copy(&parser);

	assert_int_equal(options_take(&more, &copy, &err), 0);
	assert_null(parser.policy.variables.items[3]);
	assert_null(parser.policy.network.rules.deny.items[3].text);
	assert_null(parser.policy.workspace.flags.added.items[3]);
	assert_null(parser.invocation.labels.items[3]);
	assert_null(parser.spelled.scratch.items[3]);
}

TEST(a_policy_file_means_the_same_however_it_was_saved)
{
	static const char *const same[] = {
		"in-place = true\nallow = a.test:22\nallow = b.test\n",
		"\xef\xbb\xbfin-place = true\r\nallow = a.test:22\r\nallow = b.test",
		"in-place=yes\rallow: a.test:22\rallow=b.test\r",
		"# c\n\n  IN_PLACE = On ; c\n\tAllow = \"a.test:22\" # c\n   allow = 'b.test'  \n",
	};

	for (size_t i = 0; i < COUNT(same); i++) {
		assert_int_equal(parse("--policy", unit_file("file", same[i])), 0);
		assert_string_equal(description(),
				    "in-place = true; allow = a.test:22; allow = b.test");
	}
}

TEST(a_long_line_stays_one_line)
{
	const char *text = pool_format("#%0198dallow = a.test\nenv = A=%05000d\n", 0, 7);

	assert_int_equal(parse("--policy", unit_file("file", text)), 0);
	assert_int_equal(parser.policy.network.rules.allow.count, 0);
	assert_int_equal(strlen(parser.policy.variables.items[0]), 5002);
}

TEST(a_bad_policy_line_is_refused_with_its_number)
{
	static const char *const bad[][2] = {
		{ "\nalow = a.test\n", "file:2: unknown key 'alow'; did you mean 'allow'?" },
		{ "allow = a.test\nallow\nalow = x\n", "file:2: write KEY = VALUE" },
		{ "allow =\n", "file:1: allow: that is no host" },
		{ "allow = \"a.test\n", "file:1: allow: the quote is not closed" },
		{ "tmpfs = \u00a0/a\n", "file:1: tmpfs: there is a no-break space" },
		{ "label = a\u00a0 # b\n", "file:1: label: there is a no-break space" },
		{ "[net]\nallow = a.test\n", "file:2: unknown section [net]" },
		{ "policy = other\n", "file:1: 'policy' can only be given" },
	};

	for (size_t i = 0; i < COUNT(bad); i++) {
		assert_int_equal(parse("--policy", unit_file("file", bad[i][0])), -1);
		assert_contains(err.text, bad[i][1]);
	}
}

TEST(a_file_of_variables_is_read_as_dotenv_files_are)
{
	const char *text = "# c\r\nexport A = 'x # y' # c\r\nB=a#b;c\nC=\nCORDON_UNSET\n";

	assert_int_equal(parse("--env-file", unit_file("file", text)), 0);
	assert_string_equal(text_join(parser.policy.variables, "|"), "A=x # y|B=a#b;c|C=");
	assert_int_equal(parse("--env-file", unit_file("file", "A=1\nnot a variable\n")), -1);
	assert_contains(err.text, "file:2:");
}

TEST(the_network_options_are_described_so_that_they_can_be_read_back)
{
	char upstream[] = "ada:secret@Proxy.test:3128";

	assert_int_equal(parse("--group", "in=a.test:22", "--allow-private", "@IN", "--group",
			       "in = *.b.test", "--egress=report", "--network", "none", "-p",
			       "80:3000", "-p[::1]:81:3001/tcp", "-p5173", "-p[::1]::5174",
			       "--host-port", "5432", "--allow-loopback-udp", "--upstream-proxy",
			       upstream, "--no-proxy", ".c.test, 10.0.0.0/8 *"),
			 0);

	const char *expected =
		"allow-private = a.test:22; allow-private = *.b.test; host-port = 5432; "
		"egress = report; network = none; allow-loopback-udp = true; "
		"publish = localhost:80:3000; publish = [::1]:81:3001; "
		"publish = localhost::5173; publish = [::1]::5174; "
		"upstream-proxy = http://proxy.test:3128; no-proxy = c.test; no-proxy = "
		"10.0.0.0/8; "
		"no-proxy = *";

	assert_string_equal(description(), expected);
	assert_null(strstr(upstream, "secret"));
	restore();
	assert_string_equal(description(), expected);
}

TEST(a_bad_network_option_names_its_fix)
{
	static const char *const bad[][3] = {
		{ "-p", "web", "8080:3000" },
		{ "-p", "1:2:3", "8080:3000" },
		{ "-p", "a.test:80:80", "8080:3000" },
		{ "-p", "0:80", "8080:3000" },
		{ "-p", "80:", "from 1 to 65535" },
		{ "-p", "80:80/udp", "only TCP" },
		{ "-p", "80:61080", "cordon itself listens" },
		{ "--host-port", "53", "cordon itself listens" },
		{ "--host-port", "65536", "from 1 to 65535" },
		{ "--egress", "off", "enforce or report" },
		{ "--network", "host", "proxy or none" },
		{ "--group", "a.test", "NAME=HOST,HOST" },
		{ "--group", "empty=", "it has no host" },
		{ "--group", "loop=@loop", "no such group" },
		{ "--allow", "@github:22", "takes no port" },
		{ "--upstream-proxy", "socks5://a.test", "write http://" },
		{ "--no-proxy", "a.test, <local>", "'<local>'" },
	};

	for (size_t i = 0; i < COUNT(bad); i++) {
		assert_int_equal(parse(bad[i][0], bad[i][1]), -1);
		assert_contains(err.text, bad[i][2]);
	}
	assert_int_equal(parse("-p", "80:3000", "--host-port", "3000"), 0);
	assert_int_equal(policy_check(&parser, &err), -1);
}

TEST(groups_that_double_each_other_meet_a_limit)
{
	strings words = { 0 };

	APPEND(words, "--group=g=a.test");
	for (int i = 0; i < 40; i++)
		APPEND(words, "--group=g=@g,@g");
	assert_int_equal(parse_words(words.items), -1);
	assert_contains(err.text, "at most 10000");
}
