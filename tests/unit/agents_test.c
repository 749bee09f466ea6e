#include "tests/unit/unit.h"

#include "base/clock.h"
#include "policy/agents/document.h"
#include "policy/agents/login.h"
#include "policy/agents/tokens.h"

static void assert_same(const json_t *value, const char *expected)
{
	json_auto_t *wanted = agent_json(expected);

	assert_non_null(wanted);
	assert_string_equal(json_dump(value, JSON_SORT_KEYS), json_dump(wanted, JSON_SORT_KEYS));
}

TEST(every_row_of_an_agent_is_json)
{
	FOR_EACH (name, text_words("claude codex gemini opencode")) {
		const struct agent *agent = agent_named(*name);

		for (size_t i = 0; i < COUNT(agent->documents); i++) {
			const struct agent_document *row = &agent->documents[i];
			const char *texts[] = { row->fixed, row->per_project, row->with_login,
						row->with_key, agent->login.stale };

			for (size_t k = 0; k < COUNT(texts); k++) {
				json_auto_t *value = agent_json(texts[k] ?: "{}");

				assert_true(json_is_object(value));
			}
		}
	}
}

TEST(toml_is_read_as_people_write_it_and_written_back_the_same)
{
	json_auto_t *read = document_parse(
		"a.toml",
		"\xef\xbb\xbf# note\r\na.b = 'C:\\x' # note\r\nn = [1_000, 0x10, -2.5,\n true, # "
		"note\n]\n"
		"long = \"\"\"\none \\\n   two\\t\\u00e9\\U0001F600\"\"\"\nday = 2001-02-03\n"
		"[t.\"x.y\"]\ni = { k = [] }\n[[r]]\nv = 1\n[[r]]\n[r.s]\n",
		IGNORED);
	json_auto_t *again = document_parse("a.toml", toml_print(read), IGNORED);
	struct error err;

	assert_same(read,
		    "{'a': {'b': 'C:\\\\x'}, 'n': [1000, 16, -2.5, true], 'day': '2001-02-03',"
		    " 'long': 'one two\\t\\u00e9\\ud83d\\ude00', 't': {'x.y': {'i': {'k': []}}},"
		    " 'r': [{'v': 1}, {'s': {}}]}");
	assert_true(json_equal(read, again));
	FOR_EACH (bad, text_pieces("b = \"open|b = word|b =|[a]|b = 1 c = 2|[b|b = [1 2]", '|')) {
		assert_null(document_parse("a.toml", pool_format("a = 1\n%s\n", *bad), &err));
		assert_contains(err.text, "line 2");
	}
}

TEST(a_token_is_known_by_its_look_and_ordinary_settings_are_not)
{
	FOR_EACH (
		text,
		text_lines("--api-key abc\nTOKEN=abc run\nhttps://h/mcp?apiKey=abc\n"
			   "--password '#abc'\ncurl -u me:abc h\nme:abc@tcp(db)/x\n"
			   "Authorization: Bearer abc\nmysql://root:pw@db\n"
			   "https://h/s/Zm9vYmFyMTIzNDU2Nzg5MGFi/mcp\nsk-ant-api03-abcdef_ghijkl\n"
			   "123e4567-e89b-12d3-a456-426614174000\n{\\\"password\\\":\\\"x\\\"}"))
		if (!text_looks_secret(*text))
			fail_msg("%s passes", *text);
	FOR_EACH (
		text,
		text_lines("claude-sonnet-4-5-20250929\nBash(gh auth token:*)\nRead(./secrets/**)\n"
			   "--api-key ${KEY}\nAuthorization: Bearer $TOKEN\nssh://git@h/r\n"
			   "@modelcontextprotocol/server-filesystem\nnpm_config_user_agent_name\n"
			   "docker run -u 1000:1000 x\n--key ~/a.pem\n"
			   "Keep the key points short\npostgres://me:${PW}@db"))
		if (text_looks_secret(*text))
			fail_msg("%s does not pass", *text);
}

TEST(a_script_loses_its_tokens_and_keeps_its_code)
{
	FOR_EACH (line,
		  text_lines(
			  "curl https://hooks.slack.com/services/T0/B0/hunterABCDEFGHIJKLMNOPQR\n"
			  "curl https://api.telegram.org/bot123456:hunter-abc_def-ghi/send\n"
			  "API_KEY=\"0a1b2c3d4e5fhunter\"\n\"apiKey\": \"0a1b-2c3d-hunter-4e5f\"\n"
			  "-H 'Authorization: Bearer 0a1b2c3d4e5fhunter'\nPGPASSWORD=hunter2 psql\n"
			  "psql postgres://me:hunter@db/x")) {
		char *text = pool_copy(*line);

		if (!tokens_blot(text) || strstr(text, "hunter"))
			fail_msg("%s passes", *line);
	}
	FOR_EACH (
		line,
		text_lines("key = hashlib.sha256_of_the_file(x)\npassword=password\nTOKEN=$1\n"
			   "max_tokens: 4096\nssh://me@host\nkey: v1_name_of_the_thing\n"
			   "api.telegram.org/bot$TOKEN/send\nBasic usage of it\ntoken = argv2[1]\n"
			   "postgres://me:${PW}@db"))
		if (tokens_blot(pool_copy(*line)))
			fail_msg("%s does not pass", *line);
}

TEST(the_users_changes_are_followed_and_the_tasks_own_stay)
{
	json_auto_t *own = agent_json("{'a': 'task', 'b': 1, 'gone': 1, 's': {'x': 1, 'own': 1}}");
	json_auto_t *before = agent_json("{'a': 1, 'b': 1, 'gone': 1, 's': {'x': 1}}");
	json_auto_t *now = agent_json("{'a': 1, 'b': 2, 'new': 3}");

	document_follow(own, before, now);
	assert_same(own, "{'a': 'task', 'b': 2, 'new': 3, 's': {'own': 1}}");
}

TEST(a_login_ends_when_its_jwt_says)
{
	json_auto_t *jwt = agent_json("{'tokens': {'access_token': 'e30.eyJleHAiOjEwMDB9.x'}}");
	json_auto_t *opaque = agent_json("{'tokens': {'access_token': 'a.b'}}");
	int64_t earliest = clock_calendar();
	int64_t then = SECONDS(1000) - login_time_left(agent_named("codex"), jwt);

	assert_in_range(then, earliest, clock_calendar());
	assert_int_equal(login_time_left(agent_named("codex"), opaque), NO_DEADLINE);
}
