/* Adding allow rules to a task while it runs. */
#include "task/network/egress.h"

#include "base/text.h"
#include "common/caller.h"
#include "netns/loopback.h"
#include "task/audit/audit.h"

#include <fcntl.h>

/* A deny rule that leaves nothing of `rule`, or NULL. */
static const struct rule *find_denial(rule_list denials, const struct rule *rule)
{
	FOR_EACH (denial, denials) {
		bool same = denial->kind == rule->kind &&
			    text_equal(denial->host.name, rule->host.name);
		bool wider = rule_matches_host(denial, &rule->host) &&
			     (rule->kind != RULE_SUFFIX || denial->kind == RULE_SUFFIX);

		if ((same || wider) && denial->prefix <= rule->prefix &&
		    (!denial->port || denial->port == rule->port))
			return denial;
	}
	return NULL;
}

static int read_rules(const struct network_policy *policy, const char *host, rule_list *rules,
		      strings *notes, struct error *err)
{
	rule_list more = { 0 };

	TRY(group_expand(policy->groups, host, &more, err));
	FOR_EACH (rule, more) {
		const struct rule *denial = find_denial(policy->rules.deny, rule);

		if (denial && more.count == 1)
			return fail(err, "the task's rule --deny %s cannot be lifted",
				    denial->text);
		if (denial)
			APPEND(*notes, pool_format("%s stays denied", rule->text));
		if (host_is_loopback(&rule->host))
			APPEND(*notes, LOOPBACK_ADVICE);
		if (!denial && rules->count <= ADDED_RULES_MOST)
			APPEND(*rules, *rule);
	}
	return 0;
}

static int log_rules(const struct egress_log *log, rule_list rules, bool may_be_private,
		     struct error *err)
{
	strings texts = { 0 };

	FOR_EACH (rule, rules)
		APPEND(texts, rule->text);
	return audit(log->state, "allow", log->run_id,
		     json_pack("{ss so sb ss sI}", "task", log->task, "rules",
			       json_texts(texts.items), "private", may_be_private, "user",
			       caller()->name, "uid", (json_int_t)caller()->id.uid),
		     err);
}

static void add_rule(struct added_rules *added, struct rule rule, bool may_be_private)
{
	text_copy(added->items[added->count].text, sizeof added->items[0].text, rule.text);
	rule.text = NULL;
	rule.may_be_private = may_be_private;
	added->items[added->count].rule = rule;
	added->count++;
}

int widen_check(const struct egress *egress, struct error *err)
{
	if (egress->policy.none)
		return fail(err, "the task was started with --network none; start it without");
	return egress->proxy ? 0 : fail(err, "the task has lost its network");
}

int widen(struct egress *egress, const char *list, bool may_be_private, struct error *err)
{
	POOL_SCOPE;
	struct added_rules *added = egress->policy.rules.added;
	rule_list rules = { 0 };
	strings notes = { 0 };

	TRY(widen_check(egress, err));
	FOR_EACH (host, text_words(list))
		if (read_rules(&egress->policy, *host, &rules, &notes, err) < 0)
			return fail_within(err, "'%.300s'", *host);
	if (!rules.count || added->count + rules.count > ADDED_RULES_MOST)
		return fail(err, "from 1 to %d rules can be added to a running task",
			    ADDED_RULES_MOST);
	if (fallocate(egress->added_rules, 0, 0,
		      (char *)&added->items[added->count + rules.count] - (char *)added) < 0)
		return fail_errno(err,
				  "cannot make room for more rules within the task's ulimit -f");
	/* A route allows nothing by itself. */
	TRY(loopback_route(egress->netns.routes, rules, err));
	TRY(log_rules(&egress->log, rules, may_be_private, err));
	egress_give_passwords(egress);
	FOR_EACH (rule, rules)
		add_rule(added, *rule, may_be_private);
	if (egress->warning)
		APPEND(notes, egress->warning);
	text_copy(err->text, sizeof err->text, text_join(notes, "; "));
	return 0;
}
