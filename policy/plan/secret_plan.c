/* What secrets add to a task's plan. None of it is a value. */
#include "policy/plan/parts.h"

#include "base/cleanup.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "launcher/delivery.h"
#include "policy/plan/certificates.h"
#include "policy/plan/environment.h"
#include "policy/secret_store.h"

enum { HTTPS_PORT = 443 };

static bool shares_memory(const struct policy *policy, struct workspace workspace)
{
	const char *top = workspace_top(workspace);

	FOR_EACH (grant, policy->grants)
		if (text_after(grant->source, "/dev") || text_after(grant->source, "/run"))
			return true;
	return top && (text_after(top, "/dev") || text_after(top, "/run"));
}

strings secret_plan_stores(const struct policy *policy, struct workspace workspace, bool only_shown)
{
	strings stores = CONCAT(policy->secrets.files.items);
	const char *store = shares_memory(policy, workspace) ? store_path() : NULL;
	bool is_within_reach = store && workspace_holds(workspace, store);

	FOR_EACH (grant, policy->grants)
		is_within_reach |= store && path_within(store, grant->source);

	/* It has to be there now, to stay covered when another run puts a value in it. */
	autoclose int folder = is_within_reach && !only_shown ? store_open(IGNORED) : -1;

	if (folder >= 0)
		APPEND(stores, store);
	return stores;
}

static bool goes_in_authorization(const struct secret *secret)
{
	FOR_EACH (header, secret->headers)
		if (strcasecmp(*header, "Authorization") == 0)
			return true;
	return false;
}

const char *secret_plan_git_config(const struct policy *policy)
{
	const char *text = "";

	FOR_EACH (secret, secrets_active(policy))
		FOR_EACH (rule, secret->hosts)
			if (goes_in_authorization(secret) && !secret_host_is_plain(rule))
				text = pool_format(
					"%s[credential \"https://%s\"]\n\thelper = \"!f() { test "
					"$1 != get || "
					"printf 'username=%s\\\\npassword=%%s\\\\n' \\\"$%s\\\"; "
					"}; f\"\n",
					text,
					host_format(rule->host.name,
						    rule->port == HTTPS_PORT ? 0 : rule->port)
						.text,
					secret->git_user ? secret->git_user : "x-access-token",
					secret->name);
	return text;
}

static void trust_broker(const struct plan_request *request, struct mount_plan *mounts,
			 strings *environment)
{
	const struct policy *policy = request->policy;
	/* Nobody has asked for the broker by name then, so it fits in with what they have set. */
	bool is_passive = !secrets_active(policy).count;
	strings variables = certificates_add(mounts, request->authority,
					     request->image ? request->image->root : NULL,
					     is_passive ? *environment : (strings){ 0 });

	environment_translate(environment, variables,
			      is_passive ? (strings){ 0 } : policy->variables);
	FOR_EACH (variable, variables)
		if (!texts_contain(environment->items, environment->count, *variable))
			say("the policy sets %.*s, so what heeds that will not trust the broker",
			    (int)strcspn(*variable, "="), *variable);
}

void secret_plan_add(const struct plan_request *request, struct mount_plan *mounts,
		     strings *environment)
{
	bool has_files = false;

	/* Whatever a profile or an -e has passed on under that name. */
	FOR_EACH (name, request->policy->secrets.chosen)
		environment_unset(environment, *name);
	FOR_EACH (value, request->secrets) {
		const char *name = value->secret->name;

		if (value->placeholder)
			APPEND(*environment, pool_format("%s=%s", name, value->placeholder));
		if (value->secret->delivery == DELIVER_FILE)
			APPEND(*environment, pool_format("%s=" INNER_SECRETS "/%s", name, name));
		has_files |= value->secret->delivery == DELIVER_FILE;
	}
	if (has_files)
		mount_plan_add(mounts,
			       (struct mount_step){
				       MOUNT_SCRATCH, INNER_SECRETS, .writable = true, .mode = 0700,
				       .why = "the secrets with deliver = file, in memory" });
	if (request->authority)
		trust_broker(request, mounts, environment);
}
