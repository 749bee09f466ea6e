#include "helpers/broker/protocol.h"

const struct outcome_row broker_outcomes[OUTCOME_COUNT] = {
	[OUTCOME_USED] = { "permit_rule" },
	[OUTCOME_ANONYMOUS] = { "no_secret" },
	[OUTCOME_NOT_PERMITTED] = { "not_permitted", "403 Forbidden" },
	[OUTCOME_PLAIN_HTTP] = { "plain_http", "403 Forbidden" },
	[OUTCOME_OTHER_HOST] = { "name_mismatch", "421 Misdirected Request" },
	[OUTCOME_BAD_REQUEST] = { "bad_request", "400 Bad Request" },
	[OUTCOME_CLIENT_TLS] = { "client_tls", "400 Bad Request" },
	[OUTCOME_BAD_CERTIFICATE] = { "bad_certificate", "502 Bad Gateway" },
	[OUTCOME_UNREACHABLE] = { "unreachable", "502 Bad Gateway" },
	[OUTCOME_BAD_RESPONSE] = { "bad_response", "502 Bad Gateway" },
	[OUTCOME_TOO_MANY] = { "too_many_connections", "503 Service Unavailable" },
};
