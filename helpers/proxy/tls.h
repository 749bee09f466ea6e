/* The server name of a TLS ClientHello (RFC 8446, RFC 6066), in pure functions. */
#pragma once

#include "helpers/proxy/reader.h"

enum { TLS_HELLO_MOST = 64 << 10 };

/* What a refused client is sent: a fatal "access denied" alert. */
#define TLS_REFUSAL ((struct slice){ "\x15\x03\x03\x00\x02\x02\x31", 7 })

enum tls_hello { HELLO_PARTIAL, HELLO_WHOLE, HELLO_MALFORMED };

enum tls_guess { TLS_MAYBE, TLS_SURELY, TLS_NOT };

/*
 * Whether a server could take a stream that starts so for TLS, which six bytes always tell. On the
 * port of HTTPS it errs toward TLS; elsewhere not, as a message's length can look like a record.
 */
enum tls_guess tls_guess(struct slice start, bool https);
/*
 * Reads the start of a client's stream, in which the hello can be spread over many records. `name`
 * is empty if it has none, and lasts until the next call.
 */
enum tls_hello tls_server_name(struct slice stream, struct slice *name);
