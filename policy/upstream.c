#include "policy/upstream.h"

#include "base/text.h"

#include <stdlib.h>

static int parse_proxy(const char *text, struct upstream_proxy *proxy, struct error *err)
{
	struct url url;

	if (strstr(text, "://") && strncasecmp(text, "http://", 7) != 0)
		return fail(err, "cordon can chain only to an http:// proxy");
	TRY(url_parse(strstr(text, "://") ? text : pool_format("http://%s", text), &url, err));
	*proxy = (struct upstream_proxy){ url, url_authorization(&url) };
	return 0;
}

int upstream_name(struct upstream *upstream, const char *text, struct error *err)
{
	upstream->named = true;
	upstream->for_tunnels = (struct upstream_proxy){ 0 };
	if (strcasecmp(text, "none") != 0 && parse_proxy(text, &upstream->for_tunnels, err) < 0)
		return fail(err, "write http://[USER:PASSWORD@]HOST:PORT, with %%2F for a / in the "
				 "password; or none");
	upstream->for_plain_http = upstream->for_tunnels;
	return 0;
}

/* A name stands for those below it too, with or without a dot in front. */
static int exempt_one(struct upstream *upstream, const char *entry, struct error *err)
{
	struct rule rule = { RULE_ANY, .text = "*" };

	if (!text_equal(entry, "*") && rule_parse(entry + (entry[0] == '.'), &rule, err) < 0)
		return fail_within(err, "'%.300s'", entry);
	if (upstream->exempt.count >= RULES_MOST)
		return fail(err, "at most %d hosts can be exempt", RULES_MOST);
	if (rule.kind == RULE_NAME)
		rule.kind = RULE_DOMAIN;
	APPEND(upstream->exempt, rule);
	return 0;
}

int upstream_exempt(struct upstream *upstream, const char *list, struct error *err)
{
	FOR_EACH (entry, text_words(list))
		TRY(exempt_one(upstream, *entry, err));
	return 0;
}

static const char *value_of(const char *variable)
{
	const char *value = variable ? getenv(variable) : NULL;

	return value ? value : "";
}

/* The name of the first of the two that is set, as curl has it; or NULL. */
static const char *first_set(const char *lower, const char *upper)
{
	return value_of(lower)[0] ? lower : value_of(upper)[0] ? upper : NULL;
}

static int inherit_proxy(const char *variable, struct upstream_proxy *proxy, struct error *err)
{
	if (variable && parse_proxy(value_of(variable), proxy, err) < 0)
		return fail_within(err, "%s", variable);
	return 0;
}

int upstream_inherit(struct upstream *upstream, struct error *err)
{
	const char *secure = first_set("https_proxy", "HTTPS_PROXY");
	const char *plain = first_set("http_proxy", "HTTP_PROXY");

	if (upstream->named)
		return 0;
	/* The variable is written for many programs, so an entry in another's dialect is passed
	 * over. */
	FOR_EACH (entry, text_words(value_of(first_set("no_proxy", "NO_PROXY"))))
		exempt_one(upstream, *entry, err);

	int result = inherit_proxy(plain, &upstream->for_plain_http, err);

	result |= inherit_proxy(secure, &upstream->for_tunnels, err);
	/* Not the other way round: a proxy for plain HTTP alone is often a cache, with no tunnels.
	 */
	if (!upstream->for_plain_http.url.text)
		upstream->for_plain_http = upstream->for_tunnels;
	return result;
}

const struct upstream_proxy *upstream_for(const struct upstream *upstream, const struct host *host,
					  uint16_t port, bool tunnel)
{
	const struct upstream_proxy *proxy =
		tunnel ? &upstream->for_tunnels : &upstream->for_plain_http;

	/* To the other proxy, loopback would be its own. */
	if (!proxy->url.text || host_is_loopback(host) || rules_find(upstream->exempt, host, port))
		return NULL;
	return proxy;
}

static bool is_at(const struct url *url, const struct host *host, uint16_t port)
{
	return url->text && url->port == port && text_equal(url->host.name, host->name);
}

bool upstream_is_at(const struct upstream *upstream, const struct host *host, uint16_t port)
{
	return is_at(&upstream->for_tunnels.url, host, port) ||
	       is_at(&upstream->for_plain_http.url, host, port);
}

static void wire_proxy(struct wire *wire, struct upstream_proxy *proxy)
{
	WIRE(wire, proxy->url.text);
	wire_host(wire, &proxy->url.host);
	WIRE_NUMBER(wire, proxy->url.port);
}

void wire_upstream(struct wire *wire, struct upstream *upstream)
{
	wire_proxy(wire, &upstream->for_tunnels);
	wire_proxy(wire, &upstream->for_plain_http);
	WIRE_LIST(wire, upstream->exempt, wire_rule);
}
