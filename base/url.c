#include "base/url.h"

#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>

enum { URL_MOST = 2048 };

static const char *percent_decoded(const char *text, size_t length)
{
	char *decoded = pool_zeroed(length + 1);

	for (size_t from = 0, to = 0; from < length; from++) {
		if (text[from] == '%' && from + 2 < length &&
		    isxdigit((unsigned char)text[from + 1]) &&
		    isxdigit((unsigned char)text[from + 2])) {
			decoded[to++] = (char)strtoul(pool_slice(text + from + 1, 2), NULL, 16);
			from += 2;
		} else {
			decoded[to++] = text[from];
		}
	}
	return decoded;
}

int url_parse(const char *text, struct url *url, struct error *err)
{
	*url = (struct url){ .tls = strncasecmp(text, "https://", 8) == 0 };
	if ((!url->tls && strncasecmp(text, "http://", 7) != 0) || strlen(text) > URL_MOST)
		return fail(err,
			    "write http://HOST[:PORT][/PATH], or https://, in at most %d bytes",
			    URL_MOST);

	const char *authority = text + (url->tls ? 8 : 7);
	const char *path = authority + strcspn(authority, "/");
	const char *at = memrchr(authority, '@', (size_t)(path - authority));
	const char *host = at ? at + 1 : authority;
	size_t length;

	if (!host_split_port(host, (size_t)(path - host), &length, &url->port) ||
	    !host_parse(host, length, &url->host))
		return fail(err, "the URL's host or port is malformed");
	if (path[0] && !text_made_of(path, TEXT_ALPHANUMERIC "/-._~%"))
		return fail(err, "the URL's path can have letters, digits and / - . _ ~ %% only");
	if (!url->port)
		url->port = url->tls ? 443 : 80;
	url->credentials = at ? percent_decoded(authority, (size_t)(at - authority)) : NULL;
	url->path = pool_slice(path, strlen(path) - text_ends_with(path, "/"));
	url->text = pool_format("http%s://%s%s", url->tls ? "s" : "",
				host_format(url->host.name, url->port).text, url->path);
	return 0;
}

static const char *base64(const char *text)
{
	static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ" TEXT_LOWER TEXT_DIGITS "+/";
	size_t length = strlen(text);
	char *encoded = pool_zeroed(4 * (length / 3 + 1) + 1);

	for (size_t from = 0, to = 0; from < length; from += 3) {
		uint32_t group = 0;

		for (size_t i = 0; i < 3; i++)
			group = group << 8 |
				(from + i < length ? (unsigned char)text[from + i] : 0);
		for (size_t i = 0; i < 4; i++)
			encoded[to++] =
				(char)(from + i <= length ? digits[group >> (18 - 6 * i) & 63]
							  : '=');
	}
	return encoded;
}

const char *url_authorization(const struct url *url)
{
	const char *given = url->credentials;

	if (!given)
		return "";
	return pool_format("Proxy-Authorization: Basic %s\r\n",
			   base64(strchr(given, ':') ? given : pool_format("%s:", given)));
}
