/*
 * The task's name server. It asks nobody: a permitted name gets a synthetic address, and is
 * resolved only once that is connected to; any other does not exist.
 */
#include "base/clock.h"
#include "base/text.h"
#include "helpers/proxy/connection.h"
#include "helpers/proxy/dns.h"

enum { QUERIES_A_TURN = 64 };

static enum dns_code resolve(struct connection *connection, const struct dns_query *query,
			     struct address *address)
{
	struct decision decision = { REASON_BAD_NAME, "" };

	/* Programs ask for the name of an address in passing; that is no attempt to reach a host.
	 */
	if (query->type == DNS_TYPE_PTR && text_ends_with(query->host.name, ".arpa"))
		return DNS_NO_SUCH_NAME;
	if (query->named)
		decision = decide_host(&connection->proxy->order.rules, &query->host, 0);
	if (reason_permits(decision.reason)) {
		if (query->type != DNS_TYPE_A)
			return DNS_FINE;
		*address = names_address(&connection->proxy->names, query->host.name);
		if (address->family)
			return DNS_FINE;
		decision = (struct decision){ REASON_TOO_MANY_NAMES,
					      "the task has looked up 65,536 names" };
	}

	/* A look-up is a question for each family, and one refusal. */
	bool news = !text_equal(connection->host.name, query->host.name) ||
		    connection->last_query == query->type || !connection->last_query;

	connection->host = query->host;
	connection->last_query = news ? query->type : 0;
	if (news)
		connection_report(connection, decision, NULL);
	return decision.reason == REASON_TOO_MANY_NAMES ? DNS_FAILED : DNS_NO_SUCH_NAME;
}

static bool answer(struct connection *connection, struct slice message)
{
	char bytes[DNS_RESPONSE_MOST];
	struct writer response = { bytes, sizeof bytes };
	struct address address = { 0 };
	struct dns_query query;
	enum dns_code code = dns_parse_query(message, &query);

	if (code == DNS_FINE) {
		code = resolve(connection, &query, &address);
	} else {
		connection->host = query.host;
		connection_report(
			connection,
			(struct decision){ REASON_BAD_REQUEST, "that is no ordinary DNS query" },
			NULL);
	}
	dns_write_response(&query, code, address.family ? &address : NULL, &response);
	return flow_queue(&connection->down, written(&response));
}

void name_service_answer(struct connection *connection)
{
	for (int turn = 0; turn < QUERIES_A_TURN; turn++) {
		struct slice rest = written(&connection->head);
		struct slice message;
		uint32_t size = 0;
		int more;

		if (!flow_flush(&connection->down, connection->client))
			return;
		if (read_number(&rest, 2, &size) && size > DNS_QUERY_MOST) {
			connection_refuse_for(connection, REASON_BAD_REQUEST,
					      "a DNS query is over 4 KiB");
			return;
		}
		if (connection->head.size >= 2 && read_bytes(&rest, size, &message)) {
			more = answer(connection, message) ? 1 : -1;
			connection_consume(connection, 2 + size);
			connection_enter(connection, PHASE_ANSWERING, clock_now() + HANDSHAKE_WAIT);
		} else {
			more = connection_gather(connection, connection->client);
		}
		if (more < 0)
			connection_finish(connection);
		if (more <= 0)
			return;
	}
	connection_yield(connection);
}
