/* cordon trust: lets the repository's policy file and .worktreeinclude count, as they are now. */
#include "base/files.h"
#include "base/say.h"
#include "cli/commands.h"
#include "cli/provenance.h"
#include "common/caller.h"
#include "common/sha256.h"
#include "policy/layers.h"
#include "policy/worktree_include.h"
#include "task/audit/audit.h"

struct settings {
	bool revoke;
	bool force;
};

static const struct option options[] = {
	{ "revoke", NULL, "stop using them", option_set_switch, offsetof(struct settings, revoke) },
	{ "force", NULL, "even if it takes the place of a trusted file in a folder above",
	  option_set_switch, offsetof(struct settings, force) },
	{ 0 },
};

/* A task may have left the nearer file there, for the user to trust by mistake. */
static int check_displaced(strings candidates, struct error *err)
{
	for (size_t i = 1; i < candidates.count && !trust_is_on_record(candidates.items[0]); i++)
		if (trust_is_on_record(candidates.items[i]))
			return fail(err,
				    "%s would take the place of %s, which you trusted; add --force "
				    "if you mean that",
				    candidates.items[0], candidates.items[i]);
	return 0;
}

/* Before the change is made, so that none goes without a trace. */
static int log_change(const struct state *state, const char *path, const char *digest,
		      struct error *err)
{
	return audit(state, "trust", NULL,
		     json_pack("{so ss? ss sI}", "file", json_text(path), "sha256", digest, "user",
			       caller()->name, "uid", (json_int_t)caller()->id.uid),
		     err);
}

/* Prints what the parser has taken since provenance_begin(). */
static int show_and_trust(const struct state *state, const struct policy_parser *parser,
			  const char *path, const char *text, struct error *err)
{
	json_auto_t *settings = provenance_of(&parser->policy, true);

	provenance_print(settings);
	fflush(stdout);
	TRY(log_change(state, path, sha256_of(text), err));
	TRY(trust_give(state, path, text, err));
	say("%s counts from now on, until it changes; 'cordon trust --revoke' takes that back",
	    path);
	return 0;
}

/* It is loaded on top of the other layers, whose groups it may use. */
static int accept_policy(const struct state *state, const char *path, struct error *err)
{
	struct policy_parser parser = parser_defaults();
	const char *text;

	TRY(layers_read_own(&parser, err));
	TRY(layer_load(path, &text, err));
	provenance_begin();
	TRY(layer_take(&parser, LAYER_REPOSITORY, path, text, err));
	TRY(policy_check(&parser, err));
	return show_and_trust(state, &parser, path, text, err);
}

static int accept_include(const struct state *state, const char *path, struct error *err)
{
	struct policy_parser parser = parser_defaults();
	const char *text;

	TRY(worktree_include_load(path, &text, err));
	provenance_begin();
	TRY(worktree_include_take(&parser, path, text, err));
	return show_and_trust(state, &parser, path, text, err);
}

static int withdraw(const struct state *state, const char *path, struct error *err)
{
	TRY(log_change(state, path, NULL, err));
	TRY(trust_revoke(state, path, err));
	say("%s no longer counts", path);
	return 0;
}

static int withdraw_both(const struct state *state, strings candidates, const char *include,
			 struct error *err)
{
	bool has_include = include && trust_is_on_record(include);

	if (has_include)
		TRY(withdraw(state, include, err));
	FOR_EACH (path, candidates)
		if (trust_is_on_record(*path))
			return withdraw(state, *path, err);
	if (!has_include)
		say("no " REPOSITORY_POLICY " here is trusted");
	return 0;
}

static int trust_main(const char *const *words, struct error *err)
{
	strings candidates = layers_candidates();
	const char *include = worktree_include_find();
	struct state state;
	struct settings settings = { 0 };

	TRY(subcommand_parse(&subcommand_trust, &settings, words, NULL, err));
	if (include && !settings.revoke && !file_exists(AT_FDCWD, include))
		include = NULL;
	if (!candidates.count && !include)
		return fail(err, "there is no " WORKTREE_INCLUDE ", and no " REPOSITORY_POLICY
				 " in this folder or above it; 'cordon init' writes one");
	TRY(state_open(&state, err));
	if (settings.revoke)
		return withdraw_both(&state, candidates, include, err);
	if (!settings.force)
		TRY(check_displaced(candidates, err));
	if (candidates.count)
		TRY(accept_policy(&state, candidates.items[0], err));
	return include ? accept_include(&state, include, err) : 0;
}

const struct subcommand subcommand_trust = {
	"trust",
	"[--revoke] [--force]",
	"Let the repository's cordon.ini and .worktreeinclude count, as they are now",
	options,
	trust_main,
};
