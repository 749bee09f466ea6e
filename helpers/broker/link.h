/* One socket of a session, with or without TLS. Nothing here waits. */
#pragma once

#include "helpers/broker/buffer.h"
#include "helpers/broker/protocol.h"

#include <openssl/types.h>

struct link {
	int fd;
	SSL *tls; /* NULL while it is plain */
	struct buffer in;
	struct buffer out;
	short wants; /* from poll(), by the calls since it was last cleared */
	bool has_shaken_hands;
	bool has_ended;	     /* no more will come in */
	bool is_deaf;	     /* no more can go out, and what is put in line is dropped */
	const char *failure; /* OpenSSL's words, if TLS itself failed */
};

struct tls_contexts {
	SSL_CTX *server;
	SSL_CTX *client;
};

/* It reads OpenSSL's configuration, so it comes before the broker is confined. */
int tls_contexts_make(struct tls_contexts *contexts, struct error *err);
/* Parses the site's authorities now, which is slow, and not when they are first needed. */
void site_load_trust(struct order *order, struct site *site);

/* Answers the hello that is in `in` or on its way. */
void link_accept(struct link *link, SSL_CTX *server);
/* No byte goes out on it unless the server has shown a valid certificate for the site. */
void link_connect(struct link *link, SSL_CTX *client, const struct site *site);
/* Each returns whether it got further. */
bool link_shake_hands(struct link *link);
bool link_read(struct link *link);
bool link_write(struct link *link);

/* What was wrong with the server's certificate, or NULL. */
const char *link_certificate_fault(const struct link *link);
/* Ends the outgoing side; `cleanly` tells the peer that nothing is missing. */
void link_shut(struct link *link, bool cleanly);
void link_close(struct link *link);
