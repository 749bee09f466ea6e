#include "policy/agents/login.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/patterns.h"
#include "policy/agents/document.h"
#include "policy/agents/new_file.h"
#include "store/cache_store.h"

#include <sys/file.h>

#define REFRESH_TOKENS "refresh refresh_token refreshToken"
#define ACCESS_TOKENS "access access_token accessToken key OPENAI_API_KEY"
#define BASE64_URL "ABCDEFGHIJKLMNOPQRSTUVWXYZ" TEXT_LOWER TEXT_DIGITS "-_"

enum { LOGIN_BYTES_MOST = 1 << 20 };

struct login login_locate(const struct state *state, const struct agent *agent,
			  const char *repository)
{
	struct login login = { .agent = agent, .repository = repository };

	if (repository) {
		const struct stored_cache cache =
			cache_store_locate(pool_format("%s-state", agent->name), repository);

		login.folder = cache_store_part(state, &cache, agent->folder);
		login.place = path_parent(login.folder);
	} else {
		login.place = pool_format("%s/" AGENTS_FOLDER "/%s", state->path, agent->name);
		login.folder = login.place;
	}
	return login;
}

static bool has_token(const json_t *fields)
{
	FOR_EACH_MEMBER (key, value, fields)
		if (name_matches(key, ACCESS_TOKENS) ? json_string_length(value) : has_token(value))
			return true;
	return false;
}

/* Returns them as NAME=VALUE. Those in a repository's cache stay: its tasks can read that anyway.
 */
static strings take_keys(struct login login, json_t *fields)
{
	strings variables = { 0 };

	FOR_EACH (row, text_pieces(login.repository ? NULL : login.agent->login.keys, ' ')) {
		const char *path = pool_slice(*row, strcspn(*row, "="));
		const char *key = json_string_value(document_get(fields, path));

		if (!key)
			continue;
		APPEND(variables, pool_format("%s=%s", *row + strlen(path) + 1, key));
		json_object_del(fields, pool_slice(path, strcspn(path, "/")));
	}
	return variables;
}

strings login_keys(const struct agent *agent)
{
	const struct state state = { .path = path_resolve(state_location()) };

	if (!agent->login.keys || !state.path)
		return (strings){ 0 };

	const struct login login = login_locate(&state, agent, NULL);
	json_auto_t *fields = login_read(agent, login.folder);

	return take_keys(login, fields);
}

struct login login_choose(const struct state *state, const struct agent *agent,
			  const struct policy *policy, const char *repository)
{
	const struct login candidates[] = { login_locate(state, agent, NULL),
					    login_locate(state, agent, repository) };

	if (policy->login_home || agent_has_key(policy, agent->stronger_keys))
		return (struct login){ 0 };
	for (size_t i = 0; i < COUNT(candidates); i++) {
		json_auto_t *fields = login_read(agent, candidates[i].folder);

		take_keys(candidates[i], fields);
		if (fields)
			return has_token(fields) ? candidates[i] : (struct login){ 0 };
	}
	return (struct login){ 0 };
}

static const char *read_text(const char *folder, const char *name)
{
	autoclose int file = open_without_links(AT_FDCWD, path_join(folder, name),
						O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);

	return file < 0 ? NULL : read_rest(file, LOGIN_BYTES_MOST, NULL);
}

json_t *login_read_file(const char *folder, const char *name)
{
	const char *text = read_text(folder, name);

	return text ? document_parse(name, text, IGNORED) : NULL;
}

json_t *login_read(const struct agent *agent, const char *folder)
{
	json_auto_t *whole = login_read_file(folder, agent->login.file);
	json_auto_t *fields = document_pick(whole, agent->login.fields, &(strings){ 0 });

	return has_token(fields) ? json_incref(fields) : NULL;
}

/* In seconds; 0 if it is no JWT. */
static double jwt_expiry(const char *token)
{
	const char *dot = strchr(token, '.');
	size_t length = dot ? strspn(dot + 1, BASE64_URL) : 0;
	char *text = pool_zeroed(length + 1);
	size_t size = 0;
	unsigned bits = 0;

	for (size_t i = 0; i < length; i++) {
		static const char digits[] = BASE64_URL;

		bits = (bits & 0xff) << 6 | (unsigned)(strchr(digits, dot[1 + i]) - digits);
		if (i % 4)
			text[size++] = (char)(bits >> (6 - 2 * (i % 4)));
	}

	json_auto_t *claims = json_loads(text, 0, NULL);

	return json_number_value(json_object_get(claims, "exp"));
}

int64_t login_time_left(const struct agent *agent, const json_t *fields)
{
	const json_t *expiry = document_get(fields, agent->login.expiry);
	double end = json_is_string(expiry) ? 1000 * jwt_expiry(json_string_value(expiry))
					    : json_number_value(expiry);

	return end > 0 && end < 1e18 ? (int64_t)end - clock_calendar() : NO_DEADLINE;
}

int login_lock(struct login login, const char *name, int flags)
{
	TRY(make_folders(path_join(login.place, LOGIN_COPY), 0700));

	autoclose int lock =
		open_without_links(AT_FDCWD, path_join(login.place, name), O_RDWR | O_CREAT, 0600);

	return lock < 0 || flock(lock, flags) < 0 ? -1 : take_fd(&lock);
}

static void remove_refresh_tokens(json_t *fields, bool needs_member)
{
	FOR_EACH_MEMBER (key, value, fields)
		remove_refresh_tokens(value, needs_member);
	FOR_EACH (key, text_words(REFRESH_TOKENS)) {
		json_t *token = json_object_get(fields, *key);

		/* opencode keeps a token that never expires under both names. */
		if (!token || json_equal(token, json_object_get(fields, "access")))
			continue;
		document_set(fields, *key, needs_member ? json_string("") : NULL);
	}
}

static int put(const char *folder, const char *name, const json_t *fields, bool is_durable,
	       struct error *err)
{
	const char *text = fields ? document_print(name, fields) : NULL;
	autoclose int parent = open_without_links(AT_FDCWD, folder, O_RDONLY | O_DIRECTORY, 0);

	if (text_same(text, read_text(folder, name)))
		return 0;

	const struct new_file file = { .bytes = text, .mode = 0600, .is_durable = is_durable };

	if (parent < 0 || (text ? new_file_put(parent, name, file) : unlinkat(parent, name, 0)) < 0)
		return fail_errno(err, "cannot write %s/%s", folder, name);
	return 0;
}

int login_publish(struct login login, struct error *err)
{
	const struct agent_login *form = &login.agent->login;
	json_auto_t *fields = login_read(login.agent, login.folder);

	take_keys(login, fields);
	remove_refresh_tokens(fields, form->needs_refresh_member);
	if (form->hides_expiry)
		document_set(fields, form->expiry, NULL);
	return put(path_join(login.place, LOGIN_COPY), form->file, fields, false, err);
}

int login_store(struct login login, const json_t *fields, struct error *err)
{
	/* In a cache the file has more, such as the tokens of MCP servers. */
	json_auto_t *whole = login.repository && fields
				     ? login_read_file(login.folder, login.agent->login.file)
				     : NULL;

	json_object_update(whole, (json_t *)fields);
	TRY(put(login.folder, login.agent->login.file, whole ?: fields, true, err));
	return login_publish(login, err);
}
