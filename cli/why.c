/* cordon why: what a task may do with a path or a host, by which rule, and how to change that. */
#include "base/path.h"
#include "base/text.h"
#include "cli/commands.h"
#include "helpers/proxy/refusal.h"
#include "policy/parser.h"
#include "task/preview.h"

#include <unistd.h>

enum { HTTPS_PORT = 443 };

static void print_answer(const char *subject, struct access access)
{
	printf("%s\n", text_printable(pool_format("%s: %s (%s)%s%s", subject, access.what,
						  access.why, access.change ? "; " : "",
						  access.change ? access.change : "")));
}

/* With its links resolved as far as it exists, since that is where the task would end up. */
static int explain_path(const struct policy_parser *parser, const char *word, struct error *err)
{
	static struct run run;

	TRY(preview_make(&run, &parser->policy, &parser->invocation, ARGUMENTS(NULL), err));

	const struct mount_plan *mounts = &run.plan.mounts;
	const char *spelled = word[0] == '~' && (!word[1] || word[1] == '/')
				      ? path_tidy(pool_format(".%s", word + 1), caller()->home)
				      : path_tidy(word, caller()->directory);
	const struct mount_step *step = mount_plan_top(mounts, spelled);
	/* What cordon puts in a place is there, wherever the host's link of that name leads. */
	bool replaced =
		step && !step->source && step->kind != MOUNT_LINK && step->kind != MOUNT_SCRATCH;
	const char *path =
		replaced || path_within(spelled, "/proc") ? spelled : path_resolve_start(spelled);

	print_answer(path, preview_explain(&run, mount_plan_top(mounts, path), path));
	FOR_EACH (place, mount_plan_locate(mounts, path))
		if (!text_equal(*place, path))
			print_answer(pool_format("and at %s", *place),
				     preview_explain(&run, mount_plan_top(mounts, *place), *place));
	return 0;
}

static int read_host(const char *word, struct host *host, uint16_t *port, struct error *err)
{
	const char *slashes = strstr(word, "://");
	struct url url;
	size_t length;

	if (slashes) {
		length = (size_t)(slashes + 3 - word) + strcspn(slashes + 3, "/?#");
		TRY(url_parse(pool_slice(word, length), &url, err));
		*host = url.host;
		*port = url.port;
		return 0;
	}
	if (!host_split_port(word, strlen(word), &length, port) || !host_parse(word, length, host))
		return fail(err, "'%.300s' is no host; start a path with / or ./", word);
	*port = *port ? *port : HTTPS_PORT;
	return 0;
}

/* It looks nothing up, so of a name it can judge only the addresses that the policy gives. */
static struct egress_event judge_host(const struct egress_rules *rules, const struct host *host,
				      uint16_t port)
{
	struct decision decision = decide_host(rules, host, port);
	struct egress_event event = { .port = port, .address = host->address };
	enum provenance provenance = ADDRESS_FOUND;

	FOR_EACH (pin, rules->pins) {
		if (!event.address.family && text_equal(pin->host.name, host->name)) {
			event.address = pin->address;
			provenance = ADDRESS_PINNED;
		}
	}
	if (event.address.family && reason_permits(decision.reason) &&
	    decision.reason != REASON_HOST_PORT) {
		struct decision second =
			decide_address(rules, host, &event.address, provenance, port);

		decision = reason_permits(second.reason) ? decision : second;
	}
	event.reason = decision.reason;
	text_copy(event.host, sizeof event.host, host->name);
	text_copy(event.detail, sizeof event.detail, decision.detail);
	return event;
}

static bool is_active(const struct policy *policy, const struct host *host, uint16_t port)
{
	FOR_EACH (secret, secrets_active(policy))
		if (rules_find(secret->hosts, host, port))
			return true;
	return false;
}

static int explain_host(const struct policy *policy, const char *word, struct error *err)
{
	struct host host;
	uint16_t port;

	TRY(read_host(word, &host, &port, err));

	const struct network_policy network =
		policy->network.none ? policy->network : network_policy_in_effect(policy);
	struct egress_event event = judge_host(&network.rules, &host, port);
	struct access access = { "refused", pool_copy(refusal_grounds(&event).text) };

	if (policy->network.none)
		access.why = "--network none";
	else if (reason_permits(event.reason) && rules_find(network.rules.brokered, &host, port))
		access = (struct access){ "brokered, for the requests that a secret permits",
					  is_active(policy, &host, port) ? "--secret"
									 : "a profile's key",
					  "'cordon policy' shows its rules" };
	else if (host_is_loopback(&host) && event.reason != REASON_HOST_PORT &&
		 event.reason != REASON_DENY_RULE)
		access = (struct access){ "the task's own", "each task has its own loopback",
					  pool_format("--host-port %u leads to the host's, and -p "
						      "%u opens the task's to the host",
						      port, port) };
	else if (event.reason == REASON_HOST_PORT)
		access = (struct access){ "allowed", pool_format("--host-port %u", port) };
	else if (event.reason == REASON_REPORTED)
		access.what = "let through by --egress report";
	else if (event.reason == REASON_ALLOW_RULE)
		access = (struct access){ event.address.family
						  ? "allowed"
						  : "allowed, if its address passes the guard",
					  pool_format("--allow %s", event.detail),
					  "--deny refuses it" };
	print_answer(host_format(host.name, port).text, access);
	return 0;
}

static struct access explain_nesting(const struct policy *policy)
{
	if (policy->user_namespaces)
		return (struct access){ "not_enforced", "--allow-user-namespaces" };
	return (struct access){ "enforced", "by default", "--allow-user-namespaces lifts it" };
}

static int why_main(const char *const *words, struct error *err)
{
	struct policy_parser parser = parser_defaults();

	TRY(subcommand_parse(&subcommand_why, &parser, words, &words, err));
	TRY(policy_check(&parser, err));
	if (!words[0] || words[1] || !words[0][0])
		return fail(err, "write 'cordon why %s', with the options first",
			    subcommand_why.usage);

	const char *word = words[0];
	bool is_path = !strstr(word, "://") && (strchr(word, '/') || word[0] == '.' ||
						text_equal(word, "~") || access(word, F_OK) == 0);

	if (!is_path && text_equal(word, "no_user_namespaces")) {
		print_answer(word, explain_nesting(&parser.policy));
		return 0;
	}
	return is_path ? explain_path(&parser, word, err) : explain_host(&parser.policy, word, err);
}

const struct subcommand subcommand_why = {
	"why",
	"[OPTIONS OF cordon run] PATH|HOST[:PORT]",
	"Say what a task may do with a path or a host, and why",
	policy_options,
	why_main,
	.examples = "cordon why ~/.ssh\ta path\n"
		    "cordon why --allow @github github.com\ta host, under those options",
};
