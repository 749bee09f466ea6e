/* The server name of a TLS ClientHello (RFC 8446, RFC 6066), in pure functions. */
#pragma once

#include "proxy/reader.h"

enum { TLS_HELLO_MOST = 64 << 10 };

/* What a refused client is sent: a fatal "access denied" alert. */
#define TLS_REFUSAL ((struct slice){ "\x15\x03\x03\x00\x02\x02\x31", 7 })

enum tls_hello { HELLO_PARTIAL, HELLO_WHOLE, HELLO_MALFORMED };

/* Whether a stream that starts with this byte could be TLS, of any record type. */
bool tls_may_start_with(char byte);
/*
 * Reads the start of a client's stream, in which the hello can be spread over many records. `name`
 * is empty if it has none, and lasts until the next call.
 */
enum tls_hello tls_server_name(struct slice stream, struct slice *name);
