#include "policy/secret_policy.h"

#include "base/path.h"
#include "base/text.h"
#include "common/caller.h"
#include "common/links.h"
#include "policy/handlers.h"

static const struct secret *find(const struct policy *policy, const char *name)
{
	FOR_EACH (secret, policy->secrets.defined)
		if (text_equal(secret->name, name))
			return secret;
	return NULL;
}

static secret_list find_chosen(const struct policy *policy, bool with_brokered)
{
	secret_list chosen = { 0 };

	FOR_EACH (name, policy->secrets.chosen) {
		const struct secret *secret = find(policy, *name);

		if (secret && (with_brokered || secret->delivery != DELIVER_BROKER))
			APPEND(chosen, *secret);
	}
	return chosen;
}

secret_list secrets_in_effect(const struct policy *policy)
{
	return find_chosen(policy, !policy->network.none);
}

secret_list secrets_active(const struct policy *policy)
{
	secret_list active = { 0 };

	FOR_EACH (secret, secrets_in_effect(policy))
		if (!secret->is_passive)
			APPEND(active, *secret);
	return active;
}

void secret_policy_settle(struct policy *policy)
{
	rule_list hosts = { 0 };

	FOR_EACH (secret, find_chosen(policy, true))
		FOR_EACH (rule, secret->hosts)
			if (!rules_find(hosts, &rule->host, rule->port))
				APPEND(hosts, *rule);
	policy->network.rules.brokered = hosts;
}

int secret_take_choice(struct option_target to, const char *value, struct error *err)
{
	strings *chosen = to.field;

	/* It may be the value itself, which must not be repeated. */
	if (!text_made_of(value, TEXT_ALPHANUMERIC "_") || strlen(value) > SECRET_NAME_MOST)
		return fail(err, "write only the NAME of a policy's [secret NAME] section");
	if (texts_contain(chosen->items, chosen->count, value))
		return 0;
	TRY(policy_check_room(chosen->count, SECRETS_CHOSEN_MOST, "chosen secrets", err));
	APPEND(*chosen, value);
	secret_policy_settle(&to.parser->policy);
	return 0;
}

static int fail_unknown(const struct policy_parser *parser, const char *name, struct error *err)
{
	strings names = { 0 };

	FOR_EACH (secret, parser->policy.secrets.defined)
		APPEND(names, secret->name);
	error_set(err, STATUS_FAILED, 0, "no policy that counts has a section [secret %s]", name);
	if (parser->untrusted)
		return fail_advising(err, "if it is in %s, run 'cordon trust'", parser->untrusted);
	if (names.count)
		return fail_advising(err, "they have %.500s", text_join(names, ", "));
	return fail_advising(err, "add it to ~/.config/cordon/policy.ini, or give --policy FILE");
}

static int check_file(const struct policy_parser *parser, const struct secret *secret,
		      struct error *err)
{
	const char *link = path_stray_link(secret->file, caller()->home);
	const char *real = path_resolve(secret->file);

	if (!real)
		return 0;
	if (link)
		return fail(
			err,
			"the link %s, which a task could have made, leads it out to %s; name that "
			"path if you mean it",
			link, real);
	for (size_t i = 0; !secret->by_system && i < parser->sealed_hides; i++)
		if (path_within(real, parser->policy.hidden.items[i]))
			return fail(err, "the system's policy hides %s",
				    parser->policy.hidden.items[i]);
	FOR_EACH (grant, parser->policy.grants)
		if (secret->delivery == DELIVER_BROKER && text_equal(grant->source, real))
			return fail(err, "--%s shares its file, %s, with the task; drop that",
				    grant_option(grant), real);
	return 0;
}

/* A connection is verified before it is known which of them a request will want. */
static int check_shared_hosts(const struct secret *one, const struct secret *other,
			      struct error *err)
{
	bool has_no_say = (one->is_passive && !one->authorities) ||
			  (other->is_passive && !other->authorities);

	FOR_EACH (rule, one->hosts) {
		const struct rule *same = rules_find(other->hosts, &rule->host, rule->port);

		if (same && secret_host_is_plain(same) != secret_host_is_plain(rule))
			return fail(err, "the secret %s has the host %s, and %s has %s; use one",
				    other->name, same->text, one->name, rule->text);
		if (same && !has_no_say && !text_same(one->authorities, other->authorities))
			return fail(err, "the secrets %s and %s share %s; give them the same ca",
				    other->name, one->name, rule->text);
	}
	return 0;
}

int secret_policy_check(const struct policy_parser *parser, struct error *err)
{
	secret_list chosen = secrets_in_effect(&parser->policy);

	FOR_EACH (name, parser->policy.secrets.chosen)
		if (!find(&parser->policy, *name))
			return fail_unknown(parser, *name, err);
	FOR_EACH (secret, chosen) {
		if (secret->file && check_file(parser, secret, err) < 0)
			return fail_within(err, "the secret %s", secret->name);
		for (const struct secret *earlier = chosen.items; earlier < secret; earlier++)
			TRY(check_shared_hosts(secret, earlier, err));
	}
	if (parser->policy.network.rules.brokered.count > BROKERED_HOSTS_MOST)
		return fail(err, "the chosen secrets can have at most %d hosts in all",
			    BROKERED_HOSTS_MOST);
	return 0;
}

void secrets_describe(const void *settings, strings *lines)
{
	FOR_EACH (secret, find_chosen(settings, true)) {
		APPEND(*lines, pool_format("secret = %s", secret->name));
		FOR_EACH (key, options_describe(secret_keys, secret, &(struct secret){ 0 }))
			APPEND(*lines, pool_format(SECRET_KEY_PREFIX "%s.%s", secret->name, *key));
	}
}
