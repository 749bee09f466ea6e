/* What a proxy that was taken over could ask the resolver. The input is a port and a name. */
#include "tests/fuzz/fuzz.h"

#include "helpers/resolver/resolver.h"

#include <netdb.h>
#include <pthread.h>

static struct egress_order order;
static int resolvers_end;

/* No query leaves for a name that is not permitted. */
WRAP(int, getaddrinfo, const char *name, const char *port, const void *hints, void *found)
{
	(void)port, (void)hints, (void)found;
	assert(text_made_of(name, TEXT_LOWER TEXT_DIGITS "-_.") && !strstr(name, ".."));
	assert(text_equal(name, "a.test") || text_ends_with(name, ".b.test"));
	assert(!text_equal(name, "no.b.test"));
	return EAI_NONAME;
}

static void *serve(void *unused)
{
	(void)unused;
	resolver_serve(&order, resolvers_end);
}

static int start_resolver(void)
{
	pthread_t thread;
	int channel;

	APPEND(order.rules.allow, rule_of("a.test"));
	APPEND(order.rules.allow, rule_of("*.b.test:8443"));
	APPEND(order.rules.deny, rule_of("no.b.test"));
	keep_pool();
	assert(channel_open(&channel, &resolvers_end) == 0 &&
	       pthread_create(&thread, NULL, serve, NULL) == 0);
	return channel;
}

static void fuzz(struct slice input)
{
	static int channel;
	struct question question = { 0 };
	struct answer answer;
	uint32_t port;

	if (!read_number(&input, 2, &port) ||
	    !read_message(&input, question.name, sizeof question.name))
		return;
	question.port = (uint16_t)port;
	channel = channel ? channel : start_resolver();
	assert(channel_send(channel, &question, sizeof question) == 0 &&
	       channel_receive(channel, &answer, sizeof answer) == 0);
	assert(!answer.count && answer.failure[0] && answer.question.port == port);
}
