#include "tests/unit/unit.h"

#include "cli/init/formats.h"
#include "cli/init/init.h"

static const char *read_as(format_reader *reader, const char *text)
{
	tool_settings settings = reader(text);
	strings shown = { 0 };

	FOR_EACH (setting, settings)
		if (setting->words.count)
			APPEND(shown,
			       pool_format("%s=%s", setting->key, text_join(setting->words, " ")));
	return text_join(shown, "|");
}

static const char *policy_for(const char *variable, const char *value)
{
	static const struct registry_tool tool = { "tool", "~/.toolrc" };
	registries found = { 0 };

	APPEND(found, (struct registry){ &tool, "~/.toolrc", SCOPE_USER_FILE, variable, value });
	return registry_policy(found, (hints){ 0 });
}

static const char *settings_in(const char *policy)
{
	strings lines = text_lines(policy);
	strings settings = { 0 };

	FOR_EACH (line, lines)
		if ((*line)[0] != '#')
			APPEND(settings, *line);
	return text_join(settings, "; ");
}

TEST(pairs_are_read_however_they_were_saved)
{
	assert_string_equal(read_as(format_pairs, "\xef\xbb\xbfregistry\xc2\xa0= \"a\" ; old\r\n"
						  ";x=no\r\n # x=no\r  @s:registry\t='b'\n"
						  "[section]\nregistry=no"),
			    "registry=a|@s:registry=b");
}

TEST(pip_values_go_on_in_indented_lines)
{
	assert_string_equal(read_as(format_pip,
				    "[global]\n  index_url: a\n  extra-index-url =\n"
				    "    b\n    # no\n\n    c d\n[list]\nindex-url = no\n"
				    "[install]\nfind-links=e"),
			    "index-url=a|extra-index-url=b c d|find-links=e");
}

TEST(toml_keys_are_the_same_in_every_spelling)
{
	assert_string_equal(read_as(format_toml,
				    "r.a.index = 'a' # b = \"no\"\n"
				    "r = { b = { n = 1, index = \"b,}\" }, c.index='c' }\n"
				    "[ r.\"d_e\" ] # x\nindex=\"d\"\nopen = \"no"),
			    "r-a-index=a|r-b-index=b,}|r-c-index=c|r-d-e-index=d");
}

TEST(only_mirrors_and_repositories_count_for_maven)
{
	assert_string_equal(
		read_as(format_maven,
			"<settings xmlns=\"http://no.test\"><proxy><url>no</url></proxy>"
			"<mirror><id>none</id></mirror><!-- <mirror><url>no</url></mirror> -->"
			"<mirror><url>no</url><blocked>true</blocked></mirror>"
			"<mirror ><url>\r\n a <!-- no --></url></mirror>"
			"<pluginRepository><url><![CDATA[b]]></url></pluginRepository>"
			"<!-- <repository><url>no</url></repository>"),
		"=a|=b");
}

TEST(apt_sources_count_unless_they_are_turned_off)
{
	assert_string_equal(read_as(format_apt_list, "deb a s main\n#deb no s\n"
						     " deb-src\t[ arch=x y=z ] b s # c\ndeb [open"),
			    "=a|=b");
	assert_string_equal(
		read_as(format_apt_stanzas,
			"URIs: no\r\nEnabled: No\r\n\r\nEnabled: yes\nuris: a\n# no\n b\n"
			"Signed-By:\n .\n URIs: no\n\n\nURIs:c"),
		"=a|=b|=c");
	assert_string_equal(read_as(format_apt_mirrors, "a\tpriority:1\n# no\n\nb"), "=a|=b");
}

TEST(a_registry_becomes_a_rule_and_a_variable_with_no_secret)
{
	static const char *const cases[][3] = {
		{ "V", "HTTPS://u:secret@H.test:443/+simple/?secret#secret",
		  "allow = h.test; env = V=https://h.test/+simple/" },
		{ "V", "sparse+http://secret@h.test:81",
		  "allow = h.test:81; env = V=sparse+http://h.test:81" },
		{ "V", "http://h.test https://u:a,b@secret@h.test",
		  "allow = h.test; env = V=http://h.test https://h.test" },
		{ NULL, "http://[2001:db8::1]:81 http://[::1]:82 http://localhost:82 /wheels",
		  "allow = [2001:db8::1]:81; host-port = 82" },
		{ "V", "https://h.test/${secret}/", "allow = h.test" },
		{ "V", "https://h.test/\x1b[2J", "allow = h.test" },
		{ "V", "https://secret/x@h.test", "" },
		{ "V", "https://secret:1#x@h.test", "" },
		{ "V", "https://secret x@h.test", "" },
		{ "V", "https://*.test ssh://secret@h.test secret file:///secret", "" },
		{ "NO NAME", "https://h.test", "allow = h.test" },
		{ "GOPROXY", "https://secret@a.test|b.test/go,direct",
		  "allow = a.test; allow = b.test; "
		  "env = GOPROXY=https://a.test|https://b.test/go,direct" },
		{ "GOPROXY", "https://secret,x@h.test", "" },
		{ "GOPROXY", "off", "env = GOPROXY=off" },
		{ "GOSUMDB", "off", "env = GOSUMDB=off" },
		{ "GOSUMDB", "a.test+01+A/b=", "allow = a.test; env = GOSUMDB=a.test+01+A/b=" },
		{ "GOSUMDB", "a.test+01+A https://secret@b.test",
		  "allow = b.test; env = GOSUMDB=a.test+01+A https://b.test" },
		{ "GOSUMDB", "https://secret+x@h.test", "" },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		const char *policy = policy_for(cases[i][0], cases[i][1]);

		assert_string_equal(settings_in(policy), cases[i][2]);
		assert_null(strstr(policy, "secret"));
	}
}

static const char *hint_for(const char *location)
{
	hints found = { 0 };

	hints_add_host(&found, HINT_GIT, location, "file");
	return found.count ? found.items[0].setting : "";
}

TEST(a_hint_takes_a_host_and_port_and_nothing_else)
{
	static const char *const cases[][2] = {
		{ "https://me:secret@A.test./x?secret", "allow = a.test" },
		{ "git+ssh://git@a.test:2222/x", "allow = a.test:2222" },
		{ "git@a.test:me/x.git", "allow = a.test:22" },
		{ "git://a.test/x", "allow = a.test:9418" },
		{ "http://a.test:4873/@scope/x", "allow = a.test:4873" },
		{ "git+https://a.test/x.git@v1", "allow = a.test" },
		{ "http://localhost:4873/", "host-port = 4873" },
		{ "https://secret:123/more@a.test/", "" },
		{ "https://secret/more@a.test/", "" },
		{ "https://secret#more@a.test/", "" },
		{ "secret:more@a.test:x", "" },
		{ "https://*.test/", "" },
		{ "https://a.test\nrw = ~/", "" },
		{ "https://${HOST}/", "" },
		{ "ext::command", "" },
		{ "file:///x", "" },
		{ "../x:y", "" },
		{ "", "" },
	};

	for (size_t i = 0; i < COUNT(cases); i++)
		assert_string_equal(hint_for(cases[i][0]), cases[i][1]);
}

TEST(the_last_pattern_that_matches_says_whether_a_file_is_ignored)
{
	const char *patterns = "#a\r\n.env*  \r\n!.env.example\n/top\nbuild/\n**/deep\nweb/*.local";

	assert_true(ignored_by(patterns, "web/.env.test", false, false));
	assert_false(ignored_by(patterns, ".env.example", false, true));
	assert_true(ignored_by(patterns, "top", false, false));
	assert_false(ignored_by(patterns, "web/top", false, false));
	assert_true(ignored_by(patterns, "build", true, false));
	assert_false(ignored_by(patterns, "build", false, false));
	assert_true(ignored_by(patterns, "web/deep", false, false));
	assert_true(ignored_by(patterns, "web/a.local", false, false));
	assert_false(ignored_by(patterns, "#a", false, false));
	assert_true(ignored_by(patterns, "other", false, true));
}
