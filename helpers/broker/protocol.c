#include "helpers/broker/protocol.h"

const struct outcome_row broker_outcomes[OUTCOME_COUNT] = {
	[OUTCOME_USED] = { "permit_rule" },
	[OUTCOME_ANONYMOUS] = { "no_secret" },
	[OUTCOME_NOT_PERMITTED] = { "not_permitted", "403 Forbidden" },
	[OUTCOME_PLAIN_HTTP] = { "plain_http", "403 Forbidden" },
	[OUTCOME_OTHER_HOST] = { "name_mismatch", "421 Misdirected Request" },
	[OUTCOME_BAD_REQUEST] = { "bad_request", "400 Bad Request" },
	/* At this status, and no other, Codex falls back on plain requests. */
	[OUTCOME_WEBSOCKET] = { "bad_request", "426 Upgrade Required" },
	[OUTCOME_CLIENT_TLS] = { "client_tls", "400 Bad Request" },
	[OUTCOME_BAD_CERTIFICATE] = { "bad_certificate", "502 Bad Gateway" },
	[OUTCOME_UNREACHABLE] = { "unreachable", "502 Bad Gateway" },
	[OUTCOME_BAD_RESPONSE] = { "bad_response", "502 Bad Gateway" },
	[OUTCOME_TOO_MANY] = { "too_many_connections", "503 Service Unavailable" },
};

static void wire_site(struct wire *wire, struct site *site)
{
	wire_rule(wire, &site->rule);
	WIRE(wire, site->authorities_file);
}

static void wire_permit(struct wire *wire, struct permit *permit)
{
	WIRE(wire, permit->text);
	WIRE(wire, permit->methods);
	wire_host(wire, &permit->host);
	WIRE(wire, permit->path);
	WIRE(wire, permit->query);
	WIRE(wire, permit->anonymous);
	wire_require(wire, permit->text && permit->path);
}

static void wire_credential(struct wire *wire, struct credential *credential)
{
	WIRE(wire, credential->name);
	WIRE(wire, credential->placeholder);
	WIRE_LIST(wire, credential->hosts, wire_rule);
	WIRE(wire, credential->headers);
	WIRE_LIST(wire, credential->permits, wire_permit);
	WIRE(wire, credential->is_passive);
	wire_require(wire, credential->name && credential->placeholder);
}

static void wire_order(struct wire *wire, struct order *order)
{
	WIRE_NUMBER(wire, order->id.uid);
	WIRE_NUMBER(wire, order->id.gid);
	WIRE_LIST(wire, order->sites, wire_site);
	WIRE_LIST(wire, order->credentials, wire_credential);
	WIRE(wire, order->usual_authorities);
}

int broker_order_write(struct order *order, struct error *err)
{
	struct wire wire = wire_writer(BROKER_PROGRAM);

	wire_order(&wire, order);
	return wire_seal(&wire, err);
}

int broker_order_read(int fd, struct order *order, struct error *err)
{
	struct wire wire = wire_reader(BROKER_PROGRAM, fd);

	wire_order(&wire, order);
	return wire_finish(&wire, err);
}
