#include "tests/unit/unit.h"

#include "common/program.h"
#include "worktree/host/config.h"
#include "worktree/host/filter_command.h"

TEST(a_remotes_url_loses_its_credentials)
{
	static const char *const cases[][2] = {
		{ "https://user:secret@h.test/r.git", "https://h.test/r.git" },
		{ "https://secret@h.test/r.git?token=secret", "https://h.test/r.git" },
		{ "https://user:se/c@ret@h.test:8443/r", "https://h.test:8443/r" },
		{ "https://h.test/@scope/r", "https://h.test/@scope/r" },
		{ "https://h.test:8443/@scope/r", "https://h.test:8443/@scope/r" },
		{ "ssh://git:secret@h.test/r", "ssh://git@h.test/r" },
		{ "git@h.test:r.git", "git@h.test:r.git" },
	};

	for (size_t i = 0; i < COUNT(cases); i++)
		assert_string_equal(url_without_credentials(cases[i][0]), cases[i][1]);
}

TEST(only_harmless_settings_reach_a_task)
{
	strings settings = { 0 };

	strings_extend(&settings,
		       ARGUMENTS("user.name\nA \"B\"\n[core]", "credential.helper\nsecret",
				 "http.extraheader\nsecret", "core.fsmonitor\nsecret",
				 "remote.o.x.url\nhttps://secret@h.test/r", "core.sparsecheckout",
				 "core.hookspath\n../secret", "submodule.m.update\n!secret",
				 "filter.lfs.clean\nsecret"));

	const char *config =
		config_for_task(settings, &(struct config_options){ "sha256", "/top" });

	assert_null(strstr(config, "secret"));
	assert_contains(config, "[user]\n\tname = \"A \\\"B\\\"\\n[core]\"\n");
	assert_contains(config, "[remote \"o.x\"]\n\turl = \"https://h.test/r\"\n");
	assert_contains(config, "sparsecheckout = \"true\"");
	assert_contains(config, "objectformat = \"sha256\"");
}

TEST(a_filters_command_is_trusted_as_far_as_its_words_are_known)
{
	static const struct {
		const char *command;
		enum filter_trust trust;
	} cases[] = {
		{ "sed -e 's/a|b;c/$x/'", TRUST_WHOLE },
		{ "\"/opt/my env/bin/python3.12\" -m nbstripout", TRUST_WHOLE },
		{ "jq -S . | gzip -9n", TRUST_PROGRAMS },
		{ "gzip || cat", TRUST_NONE },
		{ "gzip 2>/dev/null; true", TRUST_NONE },
		{ "sed \"s/a/$(id)/\"", TRUST_NONE },
		{ "A=b sed p", TRUST_NONE },
		{ "python3 -m mine", TRUST_NONE },
	};

	for (size_t i = 0; i < COUNT(cases); i++)
		assert_int_equal(
			filter_command_judge(cases[i].command, (strings){ 0 }, false).trust,
			cases[i].trust);
}

static bool is_withheld(const char *command, bool restores)
{
	return filter_text_needs_host(command) ||
	       filter_command_judge(command, (strings){ 0 }, restores).may_hold_secret;
}

TEST(a_filter_that_may_have_a_key_is_withheld)
{
	static const char *const keyed[] = {
		"\"git-crypt\" clean",
		"git-annex smudge --clean -- %f",
		"sops -e /dev/stdin",
		"age -r x",
		"openssl enc -k abc",
		"sed s/hunter2/X/",
		"sed \"s/$DB_PASSWORD/X/\"",
		"mine swordfish",
		"mine --key abc",
		"PW=swordfish mine",
		"sh -c 'mine swordfish'",
		"mine $(git config a.b)",
	};
	static const char *const keyless[] = {
		"sed 's/password=.*/password=REDACTED/'",
		"sed -E 's/[0-9a-f]{8}/ID/'",
		"iconv -f ISO-8859-1 -t UTF-8",
		"nbstripout --extra-keys metadata.kernelspec",
		"mine --verbose smudge %f",
	};

	for (size_t i = 0; i < COUNT(keyed); i++)
		assert_true(is_withheld(keyed[i], false));
	for (size_t i = 0; i < COUNT(keyless); i++)
		assert_false(is_withheld(keyless[i], false));
	assert_true(is_withheld("sed s/@DB@/swordfish/", true));
	assert_true(is_withheld("sed s/PASSWORD/ABC/", true));
	assert_false(is_withheld("sed s/STORED/LOCAL/", true));
}
