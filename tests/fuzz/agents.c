/* An agent's settings and its login, as a user or a task wrote them. */
#include "tests/fuzz/fuzz.h"

#include "policy/agents/document.h"
#include "policy/agents/login.h"
#include "policy/agents/tokens.h"

static void check_format(const char *name, const char *text)
{
	json_auto_t *read = document_parse(name, text, IGNORED);

	if (!read)
		return;

	json_auto_t *again = document_parse(name, document_print(name, read), IGNORED);
	json_auto_t *picked = document_pick(read, "a* */b */*/c", &(strings){ 0 });
	json_auto_t *followed = json_object();
	strings removed = { 0 };

	assert(json_equal(read, again));
	login_time_left(agent_named("codex"), read);
	document_follow(followed, NULL, picked);
	document_follow(followed, picked, read);
	assert(json_equal(followed, read));
	tokens_remove(read, "servers", &(strings){ 0 });
	tokens_remove(read, "servers", &removed);
	assert(!removed.count);
}

static void fuzz(struct slice input)
{
	char *text = pool_copy(text_of(input));
	size_t length = strlen(text);

	check_format("a.json", text);
	check_format("a.toml", text);
	tokens_blot(text);
	assert(strlen(text) == length);
}
