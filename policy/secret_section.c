/* Reads one [secret NAME] section. */
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/handlers.h"

#include <ctype.h>
#include <sys/stat.h>

enum {
	DEFINED_MOST = 1000,
	HEADERS_MOST = 16,
	PERMITS_MOST = 1000,
	HTTP_PORT = 80,
	HTTPS_PORT = 443
};

static const char *delivery_name(enum delivery delivery)
{
	return delivery == DELIVER_BROKER ? "broker" : delivery == DELIVER_FILE ? "file" : "env";
}

static int check_name(const char *name, struct error *err)
{
	if (!text_made_of(name, TEXT_ALPHANUMERIC "_") || isdigit((unsigned char)name[0]) ||
	    strlen(name) > SECRET_NAME_MOST)
		return fail(err,
			    "write a variable's name, such as API_TOKEN: up to %d letters, digits "
			    "and _",
			    SECRET_NAME_MOST);
	return 0;
}

static int take_variable(struct option_target to, const char *value, struct error *err)
{
	TRY(check_name(value, err));
	return option_set_text(to, value, err);
}

static int take_delivery(struct option_target to, const char *value, struct error *err)
{
	TRY(option_set_choice(to, value, err));
	*(enum delivery *)to.field += DELIVER_BROKER;
	return 0;
}

static int take_host(struct option_target to, const char *value, struct error *err)
{
	rule_list *hosts = to.field;
	const char *plain = text_after(value, PLAIN_SCHEME);
	struct rule rule;

	TRY(policy_check_room(hosts->count, BROKERED_HOSTS_MOST, "hosts for secrets", err));
	value = plain ?: value;
	if (strpbrk(value, "*@/, "))
		return fail(err,
			    "write one HOST or HOST:PORT a line; a secret goes to no wildcard, "
			    "group, network or URL");
	TRY(rule_parse(value, &rule, err));
	if (rule.port == HTTP_PORT && !plain)
		return fail(err, "a secret is sent over HTTPS only, unless its host starts "
				 "with " PLAIN_SCHEME "; drop the port");
	rule.port = rule.port ? rule.port : plain ? HTTP_PORT : HTTPS_PORT;
	rule.text = pool_format("%s%s", plain ? PLAIN_SCHEME : "",
				host_format(rule.host.name, rule.port).text);
	FOR_EACH (known, *hosts)
		if (rule_matches_host(known, &rule.host) && known->port == rule.port &&
		    !text_equal(known->text, rule.text))
			return fail(err, "the section has that host as %s already; keep one",
				    known->text);
	APPEND(*hosts, rule);
	return 0;
}

static int take_header(struct option_target to, const char *value, struct error *err)
{
	strings own =
		text_words("host connection content-length transfer-encoding accept-encoding");
	strings *headers = to.field;

	TRY(policy_check_room(headers->count, HEADERS_MOST, "headers for a secret", err));
	if (!text_made_of(value, TEXT_ALPHANUMERIC "-_"))
		return fail(err, "write only the header's name, such as Authorization");
	FOR_EACH (name, own)
		if (strcasecmp(value, *name) == 0)
			return fail(err, "the broker writes that header itself; name another");
	APPEND(*headers, value);
	return 0;
}

static int take_permit(struct option_target to, const char *value, struct error *err)
{
	permit_list *permits = to.field;
	struct permit permit;

	TRY(policy_check_room(permits->count, PERMITS_MOST, "rules for a secret", err));
	TRY(permit_parse(value, &permit, err));
	permit.anonymous = text_equal(to.option->name, "anonymous");
	APPEND(*permits, permit);
	return 0;
}

static int take_user(struct option_target to, const char *value, struct error *err)
{
	if (!text_made_of(value, TEXT_ALPHANUMERIC "._@+-"))
		return fail(err, "write a name of letters, digits and ._@+-");
	return option_set_text(to, value, err);
}

/* A command may hold a password. */
static const char *print_command(const void *value)
{
	(void)value;
	return "...";
}

static const char *print_delivery(const void *value)
{
	return delivery_name(*(const enum delivery *)value);
}

static void describe_permits(const void *settings, strings *lines)
{
	const struct secret *secret = settings;

	FOR_EACH (permit, secret->permits)
		APPEND(*lines, pool_format("%s = %s", permit->anonymous ? "anonymous" : "permit",
					   permit->text));
}

#define FIELD(name) OPTION_FIELD(struct secret, name), .rank = 1
#define ITEMS(name) OPTION_LIST(struct secret, name), .rank = 1

/* clang-format off */
const struct option secret_keys[] = {
	{ "from-env", "VARIABLE", "take the caller's variable (default: NAME)",
	  take_variable, FIELD(variable), .print = option_print_text },
	{ "from-file", "FILE", "take a file's contents",
	  option_set_text, FIELD(file), .print = option_print_text },
	{ "mint", "COMMAND", "take what a shell command prints, once the probes have held",
	  option_set_text, FIELD(mint), .print = print_command },
	{ "revoke", "COMMAND", "undo that when the task ends",
	  option_set_text, FIELD(revoke), .print = print_command },
	{ "lifetime", "DURATION", "how long it is minted for (default: the task's timeout)",
	  option_set_duration, FIELD(lifetime), .print = option_print_duration },
	{ "deliver", "broker|env|file", "how it is delivered (default: broker with a host, else env)",
	  take_delivery, FIELD(delivery), .print = print_delivery },
	{ "host", "[http://]HOST[:PORT]", "a host that the broker sends it to",
	  take_host, ITEMS(hosts), .print = network_print_rule },
	{ "header", "NAME", "a header that it goes in (default: Authorization, x-api-key and x-goog-api-key)",
	  take_header, ITEMS(headers), .print = option_print_text },
	{ "permit", "METHOD /PATH", "requests that it may be used for (default: all)",
	  take_permit, ITEMS(permits), .describe = describe_permits },
	{ "anonymous", "METHOD /PATH", "requests that pass, but never with it",
	  take_permit, OPTION_LIST(struct secret, permits) },
	{ "user", "NAME", "the user that git sends with it (default: x-access-token)",
	  take_user, FIELD(git_user), .print = option_print_text },
	{ "ca", "FILE", "the authorities that vouch for its hosts (default: the machine's)",
	  option_set_text, FIELD(authorities), .print = option_print_text },
	{ "passive", NULL, "allow none of its hosts, as with a profile's keys",
	  option_set_switch, FIELD(is_passive) },
	{ 0 },
};
/* clang-format on */

/* A later file's section replaces an earlier one whole, so that none can add a host to another's.
 */
int secret_open(struct policy_parser *parser, const char *name, struct secret **opened,
		struct error *err)
{
	secret_list others = { 0 };

	TRY(check_name(name, err));
	TRY(policy_check_room(parser->policy.secrets.defined.count, DEFINED_MOST, "secrets", err));
	FOR_EACH (secret, parser->policy.secrets.defined) {
		if (!text_equal(secret->name, name))
			APPEND(others, *secret);
		else if (secret->policy_file == parser->reading)
			return fail(err, "this file has that section already; join the two");
	}
	APPEND(others, (struct secret){ name, parser->reading, parser->layer == LAYER_SYSTEM });
	parser->policy.secrets.defined = others;
	*opened = &others.items[others.count - 1];
	return 0;
}

static int settle_source(struct policy_parser *parser, struct secret *secret, struct error *err)
{
	if (!!secret->variable + !!secret->file + !!secret->mint > 1)
		return fail(err, "keep one of from-env, from-file and mint");
	if (!secret->mint && (secret->revoke || secret->lifetime))
		return fail(err,
			    "revoke and lifetime are for what mint makes; add that, or drop them");
	if (!secret->variable && !secret->file && !secret->mint)
		secret->variable = secret->name;
	if (!secret->file)
		return 0;
	secret->file = policy_absolute(parser, secret->file);

	const char *real = path_resolve(secret->file);

	/* From every task, whether or not it has chosen the secret. */
	if (real && S_ISREG(file_mode(AT_FDCWD, real, 0)))
		APPEND(parser->policy.secrets.files, real);
	return 0;
}

static bool has_host(const struct secret *secret, const struct host *host)
{
	FOR_EACH (rule, secret->hosts)
		if (rule_matches_host(rule, host))
			return true;
	return false;
}

static int settle_brokering(const struct policy_parser *parser, struct secret *secret,
			    struct error *err)
{
	bool is_narrowed = false;
	struct permit everything;

	if (!secret->hosts.count)
		return fail(err, "the broker needs a host to send it to; add host = NAME");
	FOR_EACH (permit, secret->permits) {
		is_narrowed |= !permit->anonymous;
		if (permit->host.name[0] && !has_host(secret, &permit->host))
			return fail(err, "'%s' is for a host that the section lacks; add host = %s",
				    permit->text, permit->host.name);
	}
	if (!is_narrowed) {
		TRY(permit_parse("* /*", &everything, err));
		APPEND(secret->permits, everything);
	}
	if (!secret->headers.count)
		secret->headers = text_words("Authorization x-api-key x-goog-api-key");
	if (secret->authorities)
		secret->authorities = policy_absolute(parser, secret->authorities);
	return 0;
}

int secret_close(struct policy_parser *parser, struct secret *secret, struct error *err)
{
	bool has_broker_keys = secret->hosts.count || secret->headers.count ||
			       secret->permits.count || secret->git_user || secret->authorities ||
			       secret->is_passive;

	TRY(settle_source(parser, secret, err));
	if (!secret->delivery)
		secret->delivery = has_broker_keys ? DELIVER_BROKER : DELIVER_ENV;
	if (secret->delivery == DELIVER_BROKER)
		TRY(settle_brokering(parser, secret, err));
	else if (has_broker_keys)
		return fail(err,
			    "with deliver = %s the task holds the value, and host, header, permit, "
			    "anonymous, user, ca and passive cannot bind it; drop them, or deliver "
			    "by broker",
			    delivery_name(secret->delivery));
	secret_policy_settle(&parser->policy);
	return 0;
}
