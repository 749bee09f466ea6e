/* A request on a task's control socket. The first byte chooses between its two sizes. */
#include "tests/fuzz/fuzz.h"

#include "base/cleanup.h"
#include "netns/loopback.h"
#include "task/control.h"
#include "task/network/widen.h"

int loopback_route(int routes, rule_list rules, struct error *err)
{
	(void)routes, (void)rules, (void)err;
	return 0;
}

static void allow(const struct allow_request *request)
{
	struct egress egress = EGRESS_NONE;
	struct added_rules *added = pool_zeroed(sizeof *added);
	struct rule denial;
	struct error err;
	struct host host;

	assert(rule_parse("no.test", &denial, &err) == 0 && host_parse("no.test", 7, &host));
	APPEND(egress.policy.rules.deny, denial);
	egress.policy.rules.added = added;
	egress.proxy = 1;
	egress.log = (struct egress_log){ &scratch, "run-0", "a" };
	if (widen(&egress, text_words(request->hosts), request->may_be_private, &err) < 0) {
		check_error(&err);
		assert(!added->count);
		return;
	}
	assert(!reason_permits(decide_host(&egress.policy.rules, &host, 443).reason));
	check_log();
}

static void fuzz(struct slice input)
{
	const struct task task = { &scratch, "a", scratch.path, scratch.folder };
	struct request request = { REQUEST_ALLOW };
	struct error err;
	uint32_t is_whole;

	if (!read_number(&input, 1, &is_whole) ||
	    !(is_whole % 2 ? read_message(&input, &request, sizeof request)
			   : read_message(&input, &request.allow, sizeof request.allow)))
		return;

	int listener = control_open(&task, &err);
	autoclose int asker = control_send(&task, &request, &err);
	autoclose int peer = control_take(listener, &request);

	control_close(&task, &listener);
	assert(asker >= 0 && peer >= 0);
	if (request.kind == REQUEST_ALLOW)
		allow(&request.allow);
}
