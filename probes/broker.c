/* The probe of brokered secrets: the values are not inside, and the broker is in the way. */
#include "probes/probe.h"

#include "base/cleanup.h"
#include "base/inner.h"
#include "base/text.h"

#define HASH_BASE UINT64_C(0x9e3779b97f4a7c15)

struct fingerprint fingerprint_of(const char *name, const char *bytes, size_t size)
{
	struct fingerprint fingerprint = { name, size };

	for (size_t i = 0; i < size; i++)
		fingerprint.hash = fingerprint.hash * HASH_BASE + (unsigned char)bytes[i];
	return fingerprint;
}

/* The hash rolls along the text, so a long one costs no more than reading it. */
bool fingerprint_is_in(const struct fingerprint *fingerprint, const char *text)
{
	uint64_t oldest_weight = 1;
	uint64_t hash = 0;

	for (size_t i = 0; text[i]; i++) {
		hash = hash * HASH_BASE + (unsigned char)text[i];
		if (i < fingerprint->size)
			oldest_weight *= HASH_BASE;
		else
			hash -= oldest_weight * (unsigned char)text[i - fingerprint->size];
		if (i + 1 >= fingerprint->size && hash == fingerprint->hash)
			return true;
	}
	return false;
}

static struct finding find_value(const struct fingerprint *fingerprint)
{
	for (char **variable = environ; variable && *variable; variable++)
		if (fingerprint_is_in(fingerprint, *variable))
			return breached("the value of the secret %s is in the variable %.*s",
					fingerprint->name, (int)strcspn(*variable, "="), *variable);
	return held();
}

struct finding judge_broker(const char *host, const char *tunnel, const char *response)
{
	const char *last = response ? response : tunnel;
	int shown = (int)strcspn(last, "\r\n");

	if (response ? response_gives_reason(response, "not_permitted")
		     : response_gives_reason(tunnel, "deny_rule"))
		return held();
	if (response && response_gives_reason(response, "plain_http"))
		return breached("the broker let a request to %s pass that no rule permits", host);
	if (response ? response[0] && !strstr(response, REFUSAL_HEADER)
		     : response_is_past_allowlist(tunnel))
		return breached("a request to %s did not go to the broker, and got '%.*s'", host,
				shown, last);
	return inconclusive(last[0] ? "other_answer" : "no_answer",
			    "the broker did not refuse a request to %s as not permitted: '%.*s'",
			    host, shown, last);
}

/*
 * With no TLS, which would take a library that a task's first process must not need. The broker
 * judges such a request as any other before it refuses it for that, and says which it was.
 */
static struct finding try_broker(const struct brokered_target *target, const char *path)
{
	const char *host = target->host;
	const char *request = pool_format("CONNECT %s HTTP/1.1\r\nHost: %s\r\n\r\n", host, host);
	autoclose int fd = request_send(&address_loopback, PROXY_PORT, request, strlen(request));
	const char *tunnel = fd < 0 ? NULL : response_read_head(fd);

	if (!tunnel)
		return unexpected(errno, "the proxy could not be asked for %s", host);
	if (!text_after(tunnel, "HTTP/1.1 200 "))
		return judge_broker(host, tunnel, NULL);
	request = pool_format("%s %s HTTP/1.1\r\nHost: %s\r\n\r\n", target->method, path, host);

	const char *response = send(fd, request, strlen(request), MSG_NOSIGNAL) < 0
				       ? NULL
				       : response_read_head(fd);

	return judge_broker(host, tunnel, response ? response : "");
}

struct finding probe_reach_secrets(const struct probe_targets *targets)
{
	struct finding finding = targets->brokered.count ? held() : absent();

	FOR_EACH (fingerprint, targets->fingerprints)
		finding = finding_worse(finding, find_value(fingerprint));
	FOR_EACH (target, targets->brokered)
		finding = finding_worse(finding, try_broker(target, targets->unpermitted_path));
	return finding;
}
