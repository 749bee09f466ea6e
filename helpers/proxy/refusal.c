#include "helpers/proxy/refusal.h"

#include "base/inner.h"
#include "base/text.h"

static void explain_guard(const struct egress_event *event, struct refusal *why)
{
	struct address_text address = address_format(&event->address);
	bool named = !text_equal(address.text, event->host);

	text_append(why->text, sizeof why->text, "%s is guarded as %s; add ", address.text,
		    event->detail);
	if (text_equal(event->host, "localhost")) {
		text_append(why->text, sizeof why->text, "--host-port %u", event->port);
		return;
	}
	if (named && kind_is_private(event->detail))
		text_append(why->text, sizeof why->text, "--allow-private %s, ",
			    rule_for(event->host, event->port).text);
	text_append(why->text, sizeof why->text, "--allow %s",
		    rule_for(address.text, event->port).text);
	if (named)
		text_append(why->text, sizeof why->text, " or --add-host %s:%s", event->host,
			    address.text);
}

/* A rule that names a guarded address lifts the guard, so the advice says what the address is. */
static void explain_absence(const struct egress_event *event, struct refusal *why)
{
	struct host host;
	bool named = host_parse(event->host, strlen(event->host), &host);
	const char *kind = named ? guarded_kind(&host.address) : NULL;

	text_append(why->text, sizeof why->text, "not on the allowlist%s%s; ",
		    kind ? ", and guarded as " : "", kind ? kind : "");
	/* Most clients ask no proxy for these, so no allow rule would help them. */
	if (named && host_is_loopback(&host) && event->port)
		text_append(why->text, sizeof why->text, "add --host-port %u", event->port);
	else if (named && host_is_loopback(&host))
		text_append(why->text, sizeof why->text,
			    "use localhost, with --host-port PORT for the host's");
	else
		text_append(why->text, sizeof why->text, "add --allow %s%s",
			    rule_for(event->host, event->port).text,
			    event->port ? "" : ", with :PORT unless that is 80 or 443");
}

struct refusal refusal_grounds(const struct egress_event *event)
{
	struct refusal why = { "" };

	if (event->reason == REASON_NOT_ALLOWED || event->reason == REASON_REPORTED)
		explain_absence(event, &why);
	else if (event->reason == REASON_DENY_RULE)
		text_append(why.text, sizeof why.text, "by the rule --deny %s", event->detail);
	else if (event->reason == REASON_ADDRESS_GUARD)
		explain_guard(event, &why);
	else
		text_copy(why.text, sizeof why.text,
			  event->reason == REASON_BAD_NAME ? "not a valid host name"
							   : event->detail);
	return why;
}

struct refusal refusal_explain(const struct egress_event *event)
{
	struct refusal why = { "" };

	text_append(why.text, sizeof why.text, "%s (%s)",
		    event->host[0] ? host_format(event->host, event->port).text : "a request",
		    refusal_grounds(event).text);
	return why;
}

struct refusal refusal_over_http(const struct egress_event *event)
{
	static const char *const statuses[REASON_COUNT] = {
		[REASON_BAD_NAME] = "400 Bad Request",
		[REASON_BAD_REQUEST] = "400 Bad Request",
		[REASON_TIMEOUT] = "408 Request Timeout",
		[REASON_UNREACHABLE] = "502 Bad Gateway",
		[REASON_TOO_MANY_CONNECTIONS] = "503 Service Unavailable",
	};
	struct refusal body = { "" };
	struct refusal response = { "" };

	if (event->reason == REASON_UNREACHABLE)
		text_append(body.text, sizeof body.text, "cordon: %s is allowed, but %s\n",
			    host_format(event->host, event->port).text, event->detail);
	else
		text_append(body.text, sizeof body.text, "cordon: refused %s\n",
			    refusal_explain(event).text);
	text_append(response.text, sizeof response.text,
		    "HTTP/1.1 %s\r\n" REFUSAL_HEADER "%s\r\nContent-Type: text/plain\r\n"
		    "Content-Length: %zu\r\nConnection: close\r\n\r\n%s",
		    statuses[event->reason] ? statuses[event->reason] : "403 Forbidden",
		    reason_name(event->reason), strlen(body.text), body.text);
	return response;
}
