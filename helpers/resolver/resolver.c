#include "helpers/resolver/resolver.h"

#include "base/channel.h"
#include "base/text.h"

#include <ifaddrs.h>
#include <netdb.h>
#include <pthread.h>
#include <unistd.h>

struct service {
	const struct egress_order *order;
	int channel;
};

static const char *look_up(const struct host *host, struct answer *answer)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	struct addrinfo *found;

	if (host->address.family) {
		answer_add(answer, host->address, ADDRESS_FOUND);
		return NULL;
	}

	int result = getaddrinfo(host->name, NULL, &hints, &found);

	if (result != 0)
		return gai_strerror(result);
	for (const struct addrinfo *entry = found; entry; entry = entry->ai_next)
		answer_add(answer, address_from_socket(entry->ai_addr), ADDRESS_FOUND);
	freeaddrinfo(found);
	return answer->count ? NULL : "it has no IPv4 or IPv6 address";
}

static const char *mark_own_addresses(struct answer *answer)
{
	struct ifaddrs *interfaces;

	if (getifaddrs(&interfaces) < 0)
		return "this machine's own addresses cannot be listed";
	for (size_t i = 0; i < answer->count; i++)
		if (interfaces_have(interfaces, &answer->found[i].address))
			answer->found[i].provenance = ADDRESS_OWN;
	freeifaddrs(interfaces);
	return NULL;
}

static const char *resolve(const struct egress_order *order, struct answer *answer)
{
	const struct question *question = &answer->question;
	struct host host;

	if (!host_parse(question->name, strnlen(question->name, sizeof question->name), &host) ||
	    !(reason_permits(decide_host(&order->rules, &host, question->port).reason) ||
	      upstream_is_at(&order->upstream, &host, question->port)))
		return "the policy does not permit it";

	const char *failure = look_up(&host, answer);

	return failure ? failure : mark_own_addresses(answer);
}

static void *serve(void *context)
{
	const struct service *service = context;

	for (;;) {
		struct answer answer;

		memset(&answer, 0, sizeof answer);
		if (channel_receive(service->channel, &answer.question, sizeof answer.question) < 0)
			_exit(0);

		const char *failure = resolve(service->order, &answer);

		if (failure) {
			answer.count = 0;
			text_copy(answer.failure, sizeof answer.failure, failure);
		}
		if (channel_send(service->channel, &answer, sizeof answer) < 0)
			_exit(0);
	}
}

void resolver_serve(const struct egress_order *order, int channel)
{
	struct service service = { order, channel };
	pthread_t thread;

	/* With fewer threads it is merely slower. */
	for (int i = 1; i < RESOLVER_THREADS; i++)
		pthread_create(&thread, NULL, serve, &service);
	serve(&service);
	_exit(0);
}
