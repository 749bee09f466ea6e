/* The http and https URLs that name a canary receiver or a proxy. */
#pragma once

#include "base/error.h"
#include "base/host.h"

struct url {
	const char *text; /* without the credentials; NULL for no URL */
	bool tls;
	const char *credentials; /* "user:password", decoded; or NULL */
	struct host host;
	uint16_t port;
	const char *path; /* without a final slash, so possibly "" */
};

/* The error never repeats the URL, which may hold a password. */
int url_parse(const char *text, struct url *url, struct error *err);
/* A Proxy-Authorization line with its CRLF, or "" if the URL has no credentials. */
const char *url_authorization(const struct url *url);
