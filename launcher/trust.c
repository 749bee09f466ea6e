/* cordon trust: lets the repository's policy file count, as it is now. */
#include "core/trust.h"
#include "core/layers.h"
#include "core/say.h"
#include "launcher/provenance.h"
#include "launcher/subcommand.h"

static const struct option options[] = {
	{ "revoke", NULL, "stop using the file", option_set_switch, 0 },
	{ 0 },
};

/* It is loaded on top of the other layers, whose groups it may use. */
static int accept_file(const struct state *state, const char *path, struct error *err)
{
	struct policy policy = policy_defaults();
	const char *text;

	TRY(layers_read_own(&policy, err));
	TRY(layer_load(path, &text, err));
	provenance_begin();
	TRY(layer_take(&policy, LAYER_REPOSITORY, path, text, err));
	TRY(policy_check(&policy, err));

	json_auto_t *settings = provenance_of(&policy);

	provenance_print(settings);
	fflush(stdout);
	TRY(trust_give(state, path, text, err));
	say("%s counts from now on, until it changes; 'cordon trust --revoke' takes that back",
	    path);
	return 0;
}

static int withdraw(const struct state *state, strings candidates, struct error *err)
{
	FOR_EACH (path, candidates) {
		if (trust_check(state, *path, NULL) == TRUST_NEVER_GIVEN)
			continue;
		TRY(trust_revoke(state, *path, err));
		say("%s no longer counts", *path);
		return 0;
	}
	say("no " REPOSITORY_POLICY " here is trusted");
	return 0;
}

static int trust_main(const char *const *words, struct error *err)
{
	strings candidates = layers_candidates();
	struct state state;
	bool revoke = false;

	TRY(subcommand_parse(&subcommand_trust, &revoke, words, NULL, err));
	if (!candidates.count)
		return fail(err, "there is no " REPOSITORY_POLICY " in this folder or above it; "
				 "'cordon init' writes one");
	TRY(state_open(&state, err));
	return revoke ? withdraw(&state, candidates, err)
		      : accept_file(&state, candidates.items[0], err);
}

const struct subcommand subcommand_trust = {
	"trust", "[--revoke]", "Let the repository's cordon.ini count, as it is now",
	options, trust_main,
};
