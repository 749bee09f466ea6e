/*
 * cordon login and cordon logout. A login, and each refresh of it, is the agent's own code in a
 * task that nothing of a repository reaches: no workspace, no policy file but the user's, no
 * program that a task could have written, and a new home. See policy/agents/login.h for what is
 * kept.
 */
#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "cli/commands.h"
#include "common/patterns.h"
#include "common/remove.h"
#include "common/search_path.h"
#include "common/string_list.h"
#include "common/writable.h"
#include "policy/agents/document.h"
#include "policy/agents/new_file.h"
#include "policy/handlers.h"
#include "policy/layers.h"
#include "policy/variables.h"
#include "store/cache_store.h"
#include "task/run.h"

#include <sys/file.h>

/* In the login's place. */
#define LOGIN_HOME "login-home"
#define REFRESH_HOME "refresh-home"
#define FLAGS_FILE "flags.json"
/* Those by which a refresh finds the agent and its vendor as the login did. */
#define LASTING_FLAGS "image platform ro allow add-host"

#define REFRESH_TIMEOUT MINUTES(1)

struct settings {
	struct policy_parser parser;
	bool refresh;
	const char *repository;
};

static int take(struct policy_parser *parser, const char *key, const char *value, struct error *err)
{
	const struct option *option = options_find(policy_options, key);

	return option ? option_apply(option, parser, value, err) : fail(err, "no option %s", key);
}

static int take_for_policy(struct option_target to, const char *value, struct error *err)
{
	return take(to.parser, to.option->name, value, err);
}

static const struct option options[] = {
	{ "image", "REF", "the agent is in this image", take_for_policy },
	{ "platform", "OS/ARCH", "which of the image's variants to take", take_for_policy },
	{ "ro", "PATH", "share PATH read-only", take_for_policy, .repeats = true },
	{ "allow", "HOST[:PORT]", "allow one more host", take_for_policy, .repeats = true },
	{ "add-host", "NAME:ADDRESS", "dial ADDRESS for NAME", take_for_policy, .repeats = true },
	{ "quiet", NULL, "print errors only", take_for_policy, .letter = 'q' },
	{ "refresh", NULL, "renew the login if it is about to expire, as tasks do by themselves",
	  option_set_switch, offsetof(struct settings, refresh) },
	{ "of", "REPOSITORY",
	  "with --refresh: the one in its NAME-state cache, as 'cordon cache' names it",
	  option_set_text, offsetof(struct settings, repository) },
	{ 0 },
};

static int find_agent(const char *name, const struct agent **agent, struct error *err)
{
	*agent = name ? agent_named(name) : NULL;
	if (*agent && !(*agent)->login.file)
		return fail(err, "%s has no login; set an API key instead", name);
	return *agent ? 0
		      : fail(err, "name one of the profiles claude, codex, gemini and opencode");
}

/* The user's policy is for tasks, so of it only the way to the agent and its vendor counts. */
static int narrow(struct policy_parser *parser, const struct agent *agent, const char *home,
		  struct error *err)
{
	const struct policy wide = parser->policy;
	struct policy *policy = &parser->policy;

	policy->profiles = (strings){ 0 };
	TRY(take(parser, "profile", agent->name, err));
	*policy = (struct policy){ .no_workspace = true,
				   .login_home = home,
				   .profiles = policy->profiles,
				   .network = policy->network,
				   .variables = policy->variables,
				   .limits = wide.limits,
				   .image = wide.image,
				   .hidden = wide.hidden,
				   .seccomp = wide.seccomp,
				   .canary = wide.canary,
				   .layer_files = wide.layer_files,
				   .timeout = TIMEOUT_DEFAULT };
	policy->network.published.count = 0;
	secret_policy_settle(policy);
	FOR_EACH (grant, wide.grants) {
		if (grant->kind != GRANT_FILES || grant->writable ||
		    text_after(grant->target, path_join(caller()->home, agent->folder)))
			continue;
		if (writable_reason(grant->source))
			say("a login does not get %s, as %s", grant->source,
			    writable_reason(grant->source));
		else
			APPEND(policy->grants, *grant);
	}

	strings variables = policy->variables;

	/* With a key it would not use the login, and a base URL would be sent its token. */
	policy->variables = (strings){ 0 };
	FOR_EACH (variable, variables) {
		const char *name = pool_slice(*variable, strcspn(*variable, "="));

		if (!name_matches(name, agent->keys) &&
		    !name_matches(name, "*_API_KEY *_BASE_URL") && !variable_is_suspect(*variable))
			APPEND(policy->variables, *variable);
	}
	parser->invocation =
		(struct invocation){ .remove = true,
				     .name = pool_format("login-%s-%s", agent->name, random_hex(8)),
				     .pull = parser->invocation.pull,
				     .entrypoint = wide.image.reference ? "" : NULL,
				     .quiet = parser->invocation.quiet,
				     .on_drain = parser->invocation.on_drain,
				     .stop_grace = GRACE_DEFAULT,
				     .log_size = parser->invocation.log_size };
	return 0;
}

static int run_agent(struct policy_parser *parser, const char *const *command, struct error *err)
{
	const char *image = parser->policy.image.reference;
	const char *path = image ? image_host_path(image) : NULL;
	const char *reason = path ? writable_reason(path) : NULL;

	if (reason)
		return fail(err, "will not give a login to the image %s, as %s", image, reason);
	/* Files above the current folder choose the versions of tools. */
	if (caller_move("/") < 0)
		return fail_errno(err, "cannot change to /");
	caller_search_only(search_path_folders(
		caller()->search_path, ARGUMENTS(parser->policy.profiles.items[0], "node")));
	TRY(policy_check(parser, err));
	return run_task(&parser->policy, &parser->policy, &parser->invocation, command, err);
}

static int remove_home(const char *home, struct error *err)
{
	return remove_tree(AT_FDCWD, home) < 0 ? fail_errno(err, "cannot delete %s", home) : 0;
}

static json_t *lasting_flags(const struct command_line *line, const struct policy_parser *parser)
{
	strings flags = { 0 };

	FOR_EACH (given, line->given) {
		const char *key = given->option->name;
		bool is_relative = text_equal(key, "ro") && given->value[0] != '/';

		if (name_matches(key, LASTING_FLAGS))
			APPEND(flags,
			       pool_format("%s=%s", key,
					   is_relative ? policy_absolute(parser, given->value)
						       : given->value));
	}
	return json_pack("{so}", "flags", json_byte_list(flags));
}

static const char *flags_name(const struct agent *agent)
{
	return pool_format(AGENTS_FOLDER "/%s/" FLAGS_FILE, agent->name);
}

static int log_in(struct policy_parser *parser, const struct command_line *line,
		  const struct state *state, struct login login, const char *const *command,
		  struct error *err)
{
	const struct agent *agent = login.agent;
	const char *home = path_join(login.place, LOGIN_HOME);
	autoclose int turn = login_lock(login, LOGIN_HOME ".lock", LOCK_EX | LOCK_NB);

	if (turn < 0)
		return errno == EWOULDBLOCK
			       ? fail(err,
				      "another 'cordon login %s' is running; finish that first",
				      agent->name)
			       : fail_errno(err, "cannot lock %s", login.place);
	TRY(remove_home(home, err));
	TRY(narrow(parser, agent, home, err));

	int status = run_agent(parser,
			       command[0] ? command : text_words(agent->login.command).items, err);
	json_auto_t *fields = login_read(agent, path_join(home, agent->folder));

	TRY(remove_home(home, status < 0 ? IGNORED : err));
	TRY(status);
	if (status || !fields)
		return fail(err, "%s %s, so nothing has changed", agent->name,
			    status ? pool_format("ended with status %d", status) : "made no login");

	autoclose int lock = login_lock(login, "lock", LOCK_EX);

	if (lock < 0)
		return fail_errno(err, "cannot lock %s", login.place);
	TRY(remove_home(path_join(login.place, REFRESH_HOME), err));
	TRY(state_store(state, flags_name(agent), lasting_flags(line, parser), err));
	TRY(login_store(login, fields, err));
	say("%s is logged in for all repositories; 'cordon logout %s' undoes that", agent->name,
	    agent->name);
	return 0;
}

/*
 * Returns 1 if that home has a later login. The vendor has then ended the earlier one, so it is
 * taken however the run ended, and by the next refresh if this process is killed.
 */
static int take_refreshed(struct login login, const char *home, struct error *err)
{
	const struct agent *agent = login.agent;
	json_auto_t *old = login_read(agent, login.folder);
	json_auto_t *fields = login_read(agent, path_join(home, agent->folder));
	int64_t left = login_time_left(agent, fields);
	bool is_later = old && left != NO_DEADLINE && left > login_time_left(agent, old) &&
			!json_equal(old, fields);

	if (is_later)
		TRY(login_store(login, fields, err));
	TRY(remove_home(home, err));
	return is_later;
}

static int put_stale_login(const struct agent *agent, json_t *fields, const char *home,
			   struct error *err)
{
	const char *path = path_join(home, agent->folder);
	autoclose int folder = make_folders(path, 0700) < 0 ? -1 : open_directory(AT_FDCWD, path);
	json_auto_t *stale = agent_json(agent->login.stale);

	json_object_update_recursive(fields, stale);
	if (folder < 0 || new_file_put(folder, agent->login.file,
				       (struct new_file){ document_print(agent->login.file, fields),
							  .mode = 0600 }) < 0)
		return fail_errno(err, "cannot write to %s", path);
	return 0;
}

static int run_refresh(struct policy_parser *parser, const struct state *state,
		       const struct agent *agent, const char *home, struct error *err)
{
	json_auto_t *record = state_load(state, flags_name(agent));

	FOR_EACH (flag, json_get_byte_list(record, "flags")) {
		size_t length = strcspn(*flag, "=");

		/* A share may be gone by now, and need not have been for the agent. */
		if ((*flag)[length] &&
		    take(parser, pool_slice(*flag, length), *flag + length + 1, err) < 0 &&
		    !text_after(*flag, "ro="))
			return fail_within(err, "--%s, which the login was made with", *flag);
	}
	if (agent->login.refresh_denies)
		TRY(take(parser, "deny", agent->login.refresh_denies, err));
	TRY(narrow(parser, agent, home, err));
	parser->policy.timeout = REFRESH_TIMEOUT;
	parser->invocation.terminal = TRISTATE_NO;
	/* What it prints may have a token in it. */
	return run_agent(
		parser,
		ARGUMENTS("/bin/sh", "-c",
			  pool_format("%s </dev/null >/dev/null 2>&1", agent->login.refresh)),
		err);
}

static int refresh(struct policy_parser *parser, const struct state *state, struct login login,
		   struct error *err)
{
	const struct agent *agent = login.agent;
	const char *home = path_join(login.place, REFRESH_HOME);

	if (!file_exists(AT_FDCWD, path_join(login.folder, agent->login.file)))
		return fail(err, "%s is not logged in; run 'cordon login %s'", agent->name,
			    agent->name);

	autoclose int lock = login_lock(login, "lock", LOCK_EX);

	if (lock < 0)
		return fail_errno(err, "cannot lock %s", login.place);
	TRY(take_refreshed(login, home, err));

	json_auto_t *fields = login_read(agent, login.folder);

	if (login_time_left(agent, fields) >= LOGIN_REFRESH_BEFORE)
		return login_publish(login, err);
	TRY(put_stale_login(agent, fields, home, err));

	int status = run_refresh(parser, state, agent, home, err);
	int taken = take_refreshed(login, home, err);

	TRY(taken);
	if (taken)
		return 0;
	TRY(login_publish(login, err));
	if (status < 0)
		return fail_within(err, "cannot refresh the login of %s", agent->name);
	return fail(err,
		    "%s could not refresh its login; if the network is up, run 'cordon login %s'",
		    agent->name, agent->name);
}

static int login_main(const char *const *words, struct error *err)
{
	struct settings settings = { parser_defaults() };
	const struct command_line line = subcommand_split(&subcommand_login, words);
	const struct agent *agent;
	struct state state;

	if (line.help)
		return subcommand_take(&subcommand_login, &settings, &line, err);
	TRY(layers_read_own(&settings.parser, err));
	TRY(options_take(&line, &settings, err));
	say_quietly(settings.parser.invocation.quiet);
	TRY(find_agent(line.operands[0], &agent, err));

	const char *const *command = line.operands + 1;

	if ((command[0] && (settings.refresh || !text_equal(command[0], "--"))) ||
	    (settings.repository && !settings.refresh))
		return fail(err, "write 'cordon login %s'", subcommand_login.usage);
	TRY(state_open(&state, err));

	const struct login login = login_locate(&state, agent, settings.repository);

	if (settings.refresh)
		return refresh(&settings.parser, &state, login, err);
	return log_in(&settings.parser, &line, &state, login, command + (command[0] != NULL), err);
}

static int logout_main(const char *const *words, struct error *err)
{
	const struct agent *agent;
	stored_caches caches = { 0 };
	struct state state;

	TRY(subcommand_parse(&subcommand_logout, NULL, words, &words, err));
	TRY(find_agent(words[0] && !words[1] ? words[0] : NULL, &agent, err));
	TRY(state_open(&state, err));

	const struct login login = login_locate(&state, agent, NULL);
	autoclose int lock = login_lock(login, "lock", LOCK_EX);
	bool was_there = file_exists(AT_FDCWD, path_join(login.folder, agent->login.file));

	if (lock < 0)
		return fail_errno(err, "cannot lock %s", login.place);
	TRY(remove_home(path_join(login.place, REFRESH_HOME), err));
	TRY(login_store(login, NULL, err));
	say("%s %s", agent->name, was_there ? "is logged out" : "was not logged in");
	TRY(cache_store_list(&state, &caches, err));
	FOR_EACH (cache, caches) {
		json_auto_t *fields =
			login_read(agent, login_locate(&state, agent, cache->repository).folder);

		if (fields && text_equal(cache->name, pool_format("%s-state", agent->name)))
			say("%s has a login of its own; there, 'cordon cache clear %s' deletes it",
			    cache->repository, cache->name);
	}
	return 0;
}

const struct subcommand subcommand_login = {
	.name = "login",
	.usage = "[OPTIONS] PROFILE [-- COMMAND [ARG...]]",
	.summary = "Log an agent in, once for all repositories",
	.options = options,
	.main = login_main,
	.examples = "cordon login claude\tthen 'cordon run --profile claude'",
};

const struct subcommand subcommand_logout = {
	.name = "logout",
	.usage = "PROFILE",
	.summary = "Delete an agent's login",
	.options = no_options,
	.main = logout_main,
};
