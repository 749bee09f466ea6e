/*
 * The orders that the proxy, the resolver, the broker and a copier read. What is accepted must be
 * safe to decide by, and be written back at the same length.
 */
#include "tests/fuzz/fuzz.h"

#include "helpers/broker/protocol.h"
#include "helpers/copy_order.h"
#include "helpers/egress_order.h"
#include "helpers/proxy/decision.h"

static const struct host hosts[] = { { "a.test" }, { "::1", { AF_INET6, { [15] = 1 } } } };

static void decide(const struct egress_rules *rules, const struct upstream *upstream)
{
	for (size_t i = 0; i < COUNT(hosts); i++) {
		const struct upstream_proxy *via = upstream_for(upstream, &hosts[i], 443, true);

		assert(decide_host(rules, &hosts[i], 443).detail && (!via || via->url.text));
	}
}

static void fuzz(struct slice input)
{
	autoclose int for_egress = wire_of("egress", input);
	autoclose int for_broker = wire_of(BROKER_PROGRAM, input);
	struct egress_order egress = { 0 };
	struct order broker = { 0 };
	autoclose int for_copier = wire_of("copy", input);
	struct copy_order copy = { 0 };

	if (egress_order_read(for_egress, &egress, IGNORED) == 0) {
		decide(&egress.rules, &egress.upstream);
		check_copy(for_egress, egress_order_write(&egress, IGNORED));
	}
	if (broker_order_read(for_broker, &broker, IGNORED) == 0)
		check_copy(for_broker, broker_order_write(&broker, IGNORED));
	if (copy_order_read(for_copier, &copy, IGNORED) == 0)
		check_copy(for_copier, copy_order_write(&copy, IGNORED));
}
