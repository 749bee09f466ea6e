/* What a broker that was taken over could tell the supervisor, as a greeting and as events. */
#include "tests/fuzz/fuzz.h"

#include "task/secrets/brokerage.h"

static void greet(struct slice input)
{
	struct brokerage brokerage = BROKERAGE_NONE;
	const char *authority;
	struct error err;

	brokerage.channel = channel_of(input, sizeof(struct broker_greeting));
	if (brokerage_await(&brokerage, &authority, &err) < 0)
		assert(memchr(err.text, '\0', sizeof err.text) &&
		       memchr(err.step, '\0', sizeof err.step));
	else
		assert(strlen(authority) < sizeof((struct broker_greeting *)NULL)->authority);
	close_fd(&brokerage.channel);
}

static void fuzz(struct slice input)
{
	struct brokerage brokerage = BROKERAGE_NONE;
	const struct secret secret = { "TOKEN" };
	const struct egress_log log = { &scratch, "run-0", "a" };

	greet(input);
	APPEND(brokerage.sites, rule_of("a.test:443"));
	APPEND(brokerage.values, (struct secret_value){ &secret });
	brokerage.log = &log;
	brokerage.channel = channel_of(input, sizeof(struct broker_event));
	brokerage_stop(&brokerage);
	check_log();
}
