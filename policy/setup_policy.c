/* The policy of a set-up: the run's, without what is for its task alone. */
#include "policy/handlers.h"

#include "base/text.h"
#include "policy/secret_value.h"

/* `cordon shell` sets this one for itself. */
#define OWN_VARIABLE "SHELL="

static bool is_secret_of(const struct policy *policy, const char *variable)
{
	FOR_EACH (name, policy->secrets.chosen)
		if (text_after(variable, pool_format("%s=", *name)))
			return true;
	return false;
}

static bool is_brokered(const struct policy *policy, const char *name)
{
	FOR_EACH (secret, policy->secrets.defined)
		if (text_equal(secret->name, name))
			return secret->delivery == DELIVER_BROKER && !secret->is_passive;
	return false;
}

struct policy policy_for_setup(const struct policy *run, const char *top)
{
	struct policy setup = policy_copy(run);

	setup.workspace = (struct workspace_policy){ .setup = run->workspace.setup,
						     .setup_keys = run->workspace.setup_keys };
	setup.network.published.count = 0;
	setup.variables = setup.secrets.chosen = (strings){ 0 };
	FOR_EACH (variable, run->variables)
		if (!tool_is_agents_variable(*variable) && !variable_is_api_key(*variable) &&
		    !text_after(*variable, OWN_VARIABLE) && !is_secret_of(run, *variable))
			APPEND(setup.variables, *variable);
	FOR_EACH (name, run->secrets.chosen)
		if (is_brokered(run, *name))
			APPEND(setup.secrets.chosen, *name);
	secret_policy_settle(&setup);
	setup.caches.count = setup.profiles.count = 0;
	FOR_EACH (cache, run->caches)
		if (!cache->is_state)
			setup.caches.items[setup.caches.count++] = *cache;
	/* What it builds may have its own path in it. */
	setup.directory = top;
	FOR_EACH (mirror, run->mirrors)
		if (text_equal(mirror->source, top))
			setup.directory = mirror->target;
	return setup;
}
