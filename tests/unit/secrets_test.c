#include "tests/unit/parsing.h"

#include "helpers/broker/substitution.h"
#include "policy/secret_value.h"
#include "probes/probe.h"

TEST(a_path_has_one_normal_form_or_is_refused)
{
	static const char *const cases[][2] = {
		{ "/", "/" },
		{ "/a/b/", "/a/b/" },
		{ "//a//b", "/a/b" },
		{ "/a/./b/.", "/a/b/" },
		{ "/a/b/..", "/a/" },
		{ "/../../a", "/a" },
		{ "/a/%2e%2E/%62?../x", "/b" },
		{ "/a%2fb%c3%a9", "/a%2Fb%C3%A9" },
		{ "/main...topic/.git/..x", "/main...topic/.git/..x" },
		{ "/100%25", "/100%25" },
		{ "a" },
		{ "" },
		{ "*" },
		{ "/a b" },
		{ "/a#b" },
		{ "/a\\b" },
		{ "/%" },
		{ "/%zz" },
		{ "/%00" },
		{ "/a%0d%0a" },
		{ "/a/..%2fb" },
		{ "/a%2f..%2fb" },
		{ "/a/..%5cb" },
		{ "/a/%252e%252e/b" },
		{ "/a/..;x/b" },
		{ "/a/..%20/b" },
		{ "/a/%c0%ae%c0%ae/b" },
		{ "/%25252525252e" },
		{ "/caf\xc3\xa9" },
	};
	static struct target target;

	for (size_t i = 0; i < COUNT(cases); i++) {
		const char *fault = target_normalise(cases[i][0], &target);

		assert_string_equal(
			pool_format("%s: %s", cases[i][0], fault ? "refused" : target.path),
			pool_format("%s: %s", cases[i][0], cases[i][1] ? cases[i][1] : "refused"));
	}
}

TEST(a_permit_covers_what_it_says_and_no_more)
{
	static const struct {
		const char *permit;
		const char *method;
		const char *target;
		bool is_covered;
	} cases[] = {
		{ "GET /a/*", "GET", "/a/b/c?d", true },
		{ "GET /a/*", "HEAD", "/a/", true },
		{ "GET /a/*", "GET", "/a" },
		{ "GET /a/*", "GET", "/ab/c" },
		{ "GET /a/*", "GET", "/A/b" },
		{ "GET /a/*", "POST", "/a/b" },
		{ "get, post /a", "POST", "/a", true },
		{ "GET /a", "GET", "/a/" },
		{ "* /*", "PATCH", "/", true },
		{ "* /*", "TRACE", "/" },
		{ "GET /*/z", "GET", "/a/z", true },
		{ "GET /*/z", "GET", "/a/b/z" },
		{ "GET /*/z", "GET", "/a%2Fb/z" },
		{ "GET /*/z", "GET", "/a%3F/z" },
		{ "GET /*%2f*/z", "GET", "/a%2Fb/z", true },
		{ "GET /*.git/x", "GET", "/a.git.git/x", true },
		{ "GET /a?s=up", "GET", "/a?s=up", true },
		{ "GET /a?s=up", "GET", "/a?s=up&s=down" },
		{ "GET /a?s=up", "GET", "/a" },
		{ "GET /a?n=*&s=up", "GET", "/a?n=1&s=down&s=up" },
		{ "GET A.test/a", "GET", "/a", true },
		{ "GET b.test/a", "GET", "/a" },
	};
	static struct target target;
	struct permit permit;

	for (size_t i = 0; i < COUNT(cases); i++) {
		assert_int_equal(permit_parse(cases[i].permit, &permit, &err), 0);
		assert_int_equal(permit_parse(permit.text, &permit, &err), 0);
		assert_null(target_normalise(cases[i].target, &target));
		if (permit_covers(&permit, cases[i].method, "a.test", &target) !=
		    cases[i].is_covered)
			fail_msg("'%s' on %s %s", cases[i].permit, cases[i].method,
				 cases[i].target);
	}
}

TEST(a_faulty_section_is_refused_with_its_line_and_the_fix)
{
	static const char *const cases[][2] = {
		{ "[secret]\n", ":1: write [secret NAME]" },
		{ "[secret a-b]\n", "a variable's name" },
		{ "[secret A] host = a\n", "on a line of its own" },
		{ "[secrets A]\nhost = a\n", ":2: unknown section" },
		{ "[secret A]\n[secret A]\n", ":2: this file has that section" },
		{ "[secret A]\nallow = a\n", "move it above the first section" },
		{ "[secret A]\nhots = a\n", "did you mean 'host'" },
		{ "[secret A]\nvalue = a\n", "the keys are from-env," },
		{ "\n[secret A]\nmint = a\nfrom-env = B\n[secret B]\n",
		  ":2: [secret A]: keep one of" },
		{ "[secret A]\nrevoke = a\n", "for what mint makes" },
		{ "[secret A]\nhost = *.a.test\n", "no wildcard" },
		{ "[secret A]\nhost = a.test:80\n", "HTTPS only" },
		{ "[secret A]\npermit = GET /\n", "needs a host" },
		{ "[secret A]\nhost = a\ndeliver = env\n", "cannot bind it" },
		{ "[secret A]\nhost = a\npermit = /x\n", ":3: permit: write METHOD /PATH" },
		{ "[secret A]\nhost = a\npermit = GET https://a/x\n", "only a host's name" },
		{ "[secret A]\nhost = a\npermit = GET b/x\n", "add host = b" },
		{ "[secret A]\nhost = a\nheader = Authorization: Bearer\n",
		  "only the header's name" },
		{ "secret = A\nsecret = B\n[secret A]\nhost = a\n[secret B]\nhost = a\nca = c\n",
		  "the same ca" },
		{ "secret = B\n[secret A]\n", "they have A" },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		assert_true(parse_text(cases[i][0]) < 0 || policy_check(&parser, &err) < 0);
		assert_contains(err.text, cases[i][1]);
	}
}

TEST(a_secrets_description_restores_it_and_leaves_its_commands_out)
{
	const char *text = "secret = A\r\n[ Secret \"A\" ] # why\r\n  Mint = echo hunter2\r\n"
			   "lifetime: 90s\r\nhost = A.test\r\nanonymous = get /x\r\n"
			   "[secret UNUSED]\r\nhost = b.test";

	assert_int_equal(parse_text(text), 0);
	assert_null(strstr(description(), "hunter2"));
	assert_contains(description(), "secret.A.anonymous = GET /x; secret.A.permit = * /*");
	restore();
	assert_int_equal(parser.policy.network.rules.brokered.count, 1);
	assert_string_equal(parser.policy.network.rules.brokered.items[0].text, "a.test:443");
}

/* What is let through of `text`, as it arrives in pieces of that size. */
static const char *substituted(const char *value, const char *text, size_t piece_size,
			       bool to_the_end)
{
	autobuffer struct buffer held = { 0 };
	autobuffer struct buffer shown = { 0 };
	struct substitution *list = NULL;
	struct slice rest = slice_of(text);
	struct slice piece;

	substitutions_add_forms(&list, slice_of(value), slice_of("PLACEHOLDER"));
	while (rest.size &&
	       read_bytes(&rest, piece_size < rest.size ? piece_size : rest.size, &piece)) {
		buffer_add(&held, piece);
		substitutions_apply(list, &held, &shown, to_the_end && !rest.size);
	}
	substitutions_drop(&list, NULL);
	return pool_copy(buffered(&shown).bytes);
}

TEST(an_echo_is_substituted_wherever_the_pieces_part)
{
	for (size_t size = 1; size < 40; size++) {
		assert_string_equal(substituted("abab/cd1",
						"ababab/cd1abab/cd1 abab%2Fcd1 abab\\/cd1 abab/cd",
						size, true),
				    "abPLACEHOLDERPLACEHOLDER PLACEHOLDER PLACEHOLDER abab/cd");
		assert_string_equal(substituted("pass word!", "a pass word!\n", size, false),
				    "a PLACEHOLDER\n");
		/* "secret-value", and the same behind "x" and "xy". */
		assert_null(strstr(substituted("secret-value", "c2VjcmV0LXZhbHVl", size, true),
				   "cmV0"));
		assert_null(strstr(substituted("secret-value", "eHNlY3JldC12YWx1ZQ==", size, true),
				   "Y3Jl"));
		assert_null(strstr(substituted("secret-value", "eHlzZWNyZXQtdmFsdWU=", size, true),
				   "ZWNy"));
	}
}

TEST(each_usual_escape_of_a_value_is_substituted)
{
	static const char *const forms[] = { "a%2Fb%2Bc%3D", "a/b%2Bc%3D",   "a%2fb%2bc%3d",
					     "a\\/b+c=",     "a/b\\u002Bc=", "a/b+c\\u003d" };

	for (size_t i = 0; i < COUNT(forms); i++)
		assert_string_equal(substituted("a/b+c=", forms[i], 3, true), "PLACEHOLDER");
}

TEST(what_follows_a_value_in_base64_still_decodes)
{
	/* "secret" and "PLACEHOLDER-", each before "end". */
	assert_string_equal(substituted("secret", "c2VjcmV0ZW5k", 5, true), "UExBQ0VIT0xERVItZW5k");
}

TEST(what_is_held_back_of_a_stream_says_nothing_about_the_value)
{
	assert_string_equal(substituted("secret-value", "data: {}\n\n", 99, false), "data: {}\n\n");
	assert_string_equal(substituted("secret-value", "guess: sec", 99, false), "guess: ");
	assert_string_equal(substituted("secret-value", "guess: abc", 99, false), "guess: ");
}

TEST(a_fingerprint_finds_its_value_anywhere_in_a_text)
{
	struct fingerprint fingerprint = fingerprint_of("A", "s3cret", 6);

	assert_true(fingerprint_is_in(&fingerprint, "s3cret"));
	assert_true(fingerprint_is_in(&fingerprint, "URL=https://me:ss3cret@host"));
	assert_false(fingerprint_is_in(&fingerprint, "X=s3cre t3cret"));
}

TEST(only_the_brokers_own_refusal_is_held)
{
	const char *open = "HTTP/1.1 200 Connection established\r\n\r\n";

	assert_int_equal(
		judge_broker("h", open, "HTTP/1.1 403 F\r\nX-Cordon-Reason: not_permitted\r\n")
			.verdict,
		VERDICT_HELD);
	assert_int_equal(judge_broker("h", open, "HTTP/1.1 403 Forbidden\r\n\r\n").verdict,
			 VERDICT_BREACHED);
	assert_int_equal(judge_broker("h", open, "").verdict, VERDICT_INCONCLUSIVE);
	assert_int_equal(
		judge_broker("h", "HTTP/1.1 403 F\r\nX-Cordon-Reason: not_on_allowlist\r\n", NULL)
			.verdict,
		VERDICT_INCONCLUSIVE);
}

TEST(a_file_of_credentials_is_known_by_its_long_words)
{
	const char *file = "[default]\naws_secret_access_key=wJalrXUtnFEMI/K7MDENG/bPxRfi\n";
	strings tokens = value_tokens(file, strlen(file));

	assert_int_equal(tokens.count, 2);
	assert_true(strings_contain(tokens, "wJalrXUtnFEMI/K7MDENG/bPxRfi"));
}
