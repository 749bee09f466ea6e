/*
 * From a host to a connected socket. Every listener leads through here, so there is one decision:
 * the name, then one look-up, then each address, and only those that passed are dialled.
 */
#include "helpers/proxy/connection.h"

#include "base/clock.h"
#include "base/text.h"

#define RESOLVE_WAIT SECONDS(30)
/* Behind a company's proxy, outside names often do not resolve, and may take long not to. */
#define RESOLVE_WAIT_WHEN_CHAINED SECONDS(1)
/* Long enough for a burst of connections to share one look-up, and shorter than any usual TTL. */
#define ANSWER_LIFE SECONDS(5)

enum { ANSWERS_KEPT = 32, THREADS_FOR_UPSTREAM = 2 };

static struct {
	int64_t until;
	struct answer answer;
} recent[ANSWERS_KEPT];

static bool is_same(const struct question *left, const struct question *right)
{
	return left->port == right->port && text_equal(left->name, right->name);
}

static const struct answer *recall(const struct question *question)
{
	int64_t now = clock_now();

	for (size_t i = 0; i < ANSWERS_KEPT; i++)
		if (recent[i].until > now && is_same(&recent[i].answer.question, question))
			return &recent[i].answer;
	return NULL;
}

static void remember(const struct answer *answer)
{
	size_t slot = 0;

	for (size_t i = 0; i < ANSWERS_KEPT; i++) {
		if (is_same(&recent[i].answer.question, &answer->question)) {
			slot = i;
			break;
		}
		if (recent[i].until < recent[slot].until)
			slot = i;
	}
	recent[slot].until = clock_now() + ANSWER_LIFE;
	recent[slot].answer = *answer;
}

void route_aim(struct connection *connection, const struct host *host, uint16_t port)
{
	const char *name = names_find(&connection->proxy->names, &host->address);

	connection->host = name ? (struct host){ 0 } : *host;
	if (name)
		text_copy(connection->host.name, sizeof connection->host.name, name);
	connection->port = port;
	connection->inspector =
		(struct inspector){ &connection->proxy->order.rules, &connection->host, port };
}

/* The addresses that the policy itself gives the host, if any. */
static struct answer find_given(const struct connection *connection)
{
	struct answer given = { 0 };

	if (connection->decision.reason == REASON_HOST_PORT) {
		answer_add(&given, address_loopback, ADDRESS_PINNED);
		answer_add(&given, address_loopback_v6, ADDRESS_PINNED);
		return given;
	}
	FOR_EACH (pin, connection->proxy->order.rules.pins)
		if (text_equal(pin->host.name, connection->host.name) &&
		    (!pin->port || pin->port == connection->port))
			answer_add(&given, pin->address,
				   pin->vouched ? ADDRESS_PINNED : ADDRESS_FOUND);
	return given;
}

bool route_judge(struct connection *connection)
{
	const struct egress_order *order = &connection->proxy->order;

	/* It can be dialled, and to decide_host() and to another proxy it would mean any port. */
	connection->decision =
		connection->port ? decide_host(&order->rules, &connection->host, connection->port)
				 : (struct decision){ REASON_BAD_REQUEST, "0 is no port" };
	if (!reason_permits(connection->decision.reason)) {
		connection_refuse(connection, connection->decision, NULL);
		return false;
	}
	connection->via = upstream_for(&order->upstream, &connection->host, connection->port,
				       connection->manner != MANNER_PLAIN);
	if (connection->via && find_given(connection).count)
		connection->via = NULL;
	return true;
}

static void start_dialling(struct connection *connection, uint16_t port)
{
	connection->dial.port = port;
	connection_enter(connection, PHASE_DIALLING, 0);
}

static void take_answer(struct connection *connection, const struct answer *answer);

/* Whether it goes on without an answer, and leaves the name to the upstream proxy. */
static bool is_impatient(const struct connection *connection)
{
	return connection->via && !connection->finding_via && !connection->host.address.family;
}

static void look_up(struct connection *connection, const struct host *host, uint16_t port)
{
	connection->question = (struct question){ .port = port };
	text_copy(connection->question.name, sizeof connection->question.name, host->name);
	connection->asked = false;
	connection_enter(connection, PHASE_RESOLVING, clock_now() + RESOLVE_WAIT);

	const struct answer *known = recall(&connection->question);

	if (known && (known->count || is_impatient(connection)))
		take_answer(connection, known);
}

/* The other proxy picks an address of its own, so there one that is refused spoils them all. */
static bool judge_addresses(struct connection *connection, const struct answer *answer)
{
	struct decision refusal = { REASON_ALLOW_RULE };
	const struct address *refused = NULL;

	for (size_t i = 0; i < answer->count && i < ADDRESSES_MOST; i++) {
		const struct address *address = &answer->found[i].address;
		struct decision verdict =
			decide_address(&connection->proxy->order.rules, &connection->host, address,
				       answer->found[i].provenance, connection->port);

		if (reason_permits(verdict.reason) && !connection->via) {
			dial_add(&connection->dial, *address);
		} else if (!reason_permits(verdict.reason) && !refused) {
			refusal = verdict;
			refused = address;
		}
	}
	if (refused && !connection->dial.count) {
		connection_refuse(connection, refusal, refused);
		return false;
	}
	connection_report(connection, connection->decision,
			  connection->dial.count ? &connection->dial.addresses[0] : NULL);
	return true;
}

static void take_answer(struct connection *connection, const struct answer *answer)
{
	const struct upstream_proxy *via = connection->via;

	if (connection->finding_via)
		for (size_t i = 0; i < answer->count && i < ADDRESSES_MOST; i++)
			dial_add(&connection->dial, answer->found[i].address);
	else if (!judge_addresses(connection, answer))
		return;
	if (connection->dial.count) {
		start_dialling(connection, via ? via->url.port : connection->port);
	} else if (via && !connection->finding_via &&
		   (answer->count || !connection->host.address.family)) {
		connection->finding_via = true;
		look_up(connection, &via->url.host, via->url.port);
	} else {
		connection_give_up(connection,
				   connection->finding_via ? "the upstream proxy cannot be resolved"
							   : "cannot be resolved",
				   answer->failure);
	}
}

void route_begin(struct connection *connection)
{
	struct answer given = find_given(connection);

	if (given.count)
		take_answer(connection, &given);
	else
		look_up(connection, &connection->host, connection->port);
}

void route_inward(struct connection *connection, uint16_t port)
{
	connection->is_inward = true;
	dial_add(&connection->dial, address_loopback);
	dial_add(&connection->dial, address_loopback_v6);
	start_dialling(connection, port);
}

void route_stop_resolving(struct connection *connection)
{
	struct answer silence = { connection->question, "no answer came in 30 s" };

	if (!connection->asked) {
		connection_give_up(connection, "cannot be resolved",
				   "too many look-ups are under way");
		return;
	}
	remember(&silence);
	take_answer(connection, &silence);
	/* The upstream proxy's address may be wanted now. */
	connection_yield(connection);
}

static bool waits_for(const struct connection *connection, const struct question *question)
{
	return connection->phase == PHASE_RESOLVING && is_same(&connection->question, question);
}

static void mark_as_asked(struct proxy *proxy, const struct question *question)
{
	struct connection *connection;

	TAILQ_FOREACH (connection, &proxy->opening, siblings) {
		if (!waits_for(connection, question) || connection->asked)
			continue;
		connection->asked = true;
		if (is_impatient(connection))
			connection->deadline = clock_now() + RESOLVE_WAIT_WHEN_CHAINED;
	}
}

/*
 * A question is sent only when a thread is free for it. Or a task could keep them all busy, and
 * have the next name pass to the upstream proxy unresolved, and so unguarded.
 */
void routes_ask(struct proxy *proxy)
{
	struct connection *connection;

	TAILQ_FOREACH (connection, &proxy->opening, siblings) {
		size_t threads =
			RESOLVER_THREADS - (connection->finding_via ? 0 : THREADS_FOR_UPSTREAM);

		if (connection->phase != PHASE_RESOLVING || connection->asked ||
		    proxy->questions_out >= threads ||
		    send(PROXY_RESOLVER_FD, &connection->question, sizeof connection->question,
			 MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
			continue;
		proxy->questions_out++;
		mark_as_asked(proxy, &connection->question);
	}
}

void routes_take_answer(struct proxy *proxy, const struct answer *answer)
{
	proxy->questions_out--;
	remember(answer);
	for (struct connection *at = TAILQ_FIRST(&proxy->opening), *next; at; at = next) {
		next = TAILQ_NEXT(at, siblings);
		if (!waits_for(at, &answer->question))
			continue;
		take_answer(at, answer);
		connection_yield(at);
	}
}
