/* An agent's file of settings: what the task has, then the user's changes, then cordon's own. */
#include "task/agents/parts.h"

#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "policy/agents/document.h"
#include "policy/agents/tokens.h"

#define CONSOLE_KEY "primaryApiKey"

/* Claude Code knows an approved key by so many of its last characters. */
enum { KEY_TAIL = 20 };
/* Of the task's file. Parsed, it can take a hundred times that. */
enum { SETTINGS_MOST = 2 << 20 };

/* `claude mcp add` defines a server for the current project alone, unless it is told otherwise. */
static void add_projects_servers(json_t *settings, const char *servers, const char *top)
{
	json_t *project = top ? json_object_get(json_object_get(settings, "projects"), top) : NULL;
	json_auto_t *own = json_pack("{sO*}", servers, json_object_get(project, servers));

	json_object_update_recursive(settings, own);
}

static void read_source(struct furnishing *work, const struct agent_document *document,
			const char *path, json_t *wanted)
{
	const char *spelled = users_path(work->agent, path);
	const char *source = users_source(work, spelled);
	const char *shown = path_moved(spelled, caller()->home, "~") ?: spelled;
	struct error err;
	strings rest = { 0 };

	if (!source)
		return;

	const char *text = read_file(AT_FDCWD, source, AGENT_BYTES_MOST, NULL);
	json_auto_t *whole = text ? document_parse(path, text, &err) : NULL;

	if (!whole) {
		APPEND(work->left_out,
		       pool_format("%s (%s)", shown, text ? err.text : strerror(errno)));
		return;
	}
	if (document->servers)
		add_projects_servers(whole, document->servers, workspace_top(work->run->workspace));

	json_auto_t *picked = document_pick(whole, document->allowed, &rest);
	json_auto_t *fixed = agent_json(document->fixed);
	strings named = { 0 };

	FOR_EACH (member, rest)
		if (!json_object_get(fixed, *member) && !text_equal(*member, "projects") &&
		    (*member)[0] != '$' && (!document->is_state || strchr(*member, '.')))
			APPEND(named, *member);
	tokens_remove(picked, document->servers, &named);
	FOR_EACH (member, named)
		APPEND(work->left_out, pool_format("%s: %.100s", path_name(shown), *member));
	json_object_update_recursive(wanted, picked);
}

static void impose(json_t *settings, const char *text)
{
	json_auto_t *members = agent_json(text);

	json_object_update_recursive(settings, members);
}

static void trust_project(json_t *settings, const char *folder, const char *text)
{
	json_auto_t *members =
		folder ? json_pack("{s{so}}", "projects", folder, agent_json(text)) : NULL;

	json_object_update_recursive(settings, members);
}

/* As a rule the value is a placeholder, and new for each run. */
static void approve_key(json_t *settings, struct furnishing *work)
{
	FOR_EACH (variable, work->run->plan.environment) {
		const char *key =
			text_after(*variable, pool_format("%s=", work->agent->approved_key));

		if (key && key[0])
			document_set(settings, "customApiKeyResponses/approved",
				     json_pack("[s]", key + (strlen(key) > KEY_TAIL
								     ? strlen(key) - KEY_TAIL
								     : 0)));
	}
}

/* A login to the Console is a key in this file. Only the repository's cache can keep one. */
static void follow_console_login(json_t *settings, const struct furnishing *work, const char *path,
				 bool has_login)
{
	const struct run *run = work->run;
	json_auto_t *old =
		has_login || agent_has_key(&run->policy, work->agent->stronger_keys)
			? NULL
			: login_read_file(login_locate(&run->state, work->agent,
						       workspace_identity(run->workspace))
						  .folder,
					  path_name(path));

	document_set(settings, CONSOLE_KEY, json_incref(json_object_get(old, CONSOLE_KEY)));
}

static void add_cordons(struct furnishing *work, const struct agent_document *document,
			bool has_login, json_t *settings)
{
	const struct run *run = work->run;

	impose(settings, document->fixed);
	if (has_login)
		impose(settings, document->with_login);
	else if (agent_has_key(&run->policy, work->agent->api_keys))
		impose(settings, document->with_key);
	if (document->per_project) {
		trust_project(settings, workspace_top(run->workspace), document->per_project);
		trust_project(settings, run->plan.directory, document->per_project);
	}
	if (document->is_state && work->agent->approved_key) {
		approve_key(settings, work);
		follow_console_login(settings, work, document->path, has_login);
	}
}

int settings_write(struct furnishing *work, const struct agent_document *document, bool has_login,
		   json_t *given, struct error *err)
{
	const char *path = document->path;
	json_auto_t *wanted = json_object();

	if (agent_home_look(&work->home, path).st_size > SETTINGS_MOST) {
		complain("~/%s in the task's home is over 2 MiB, and gets none of your settings",
			 path);
		return 0;
	}

	const char *text = agent_home_read(&work->home, path, NULL);
	json_auto_t *before = document_parse(path, text ?: "", IGNORED);
	json_auto_t *settings = json_deep_copy(before);

	/* The agent will say what is wrong with it. */
	if (!settings)
		return 0;
	if (document->allowed && !work->run->policy.login_home)
		FOR_EACH (source, text_words(document->sources ?: path))
			read_source(work, document, *source, wanted);
	document_follow(settings, text ? json_object_get(given, path) : NULL, wanted);
	json_object_set(given, path, wanted);
	add_cordons(work, document, has_login, settings);
	if (json_equal(settings, before))
		return 0;
	return agent_home_put(
		work, path, (struct new_file){ document_print(path, settings), .mode = 0600 }, err);
}
