/* A message on a task's control socket, read as a request and as an answer. The first byte says how
 * it is sent. */
#include "tests/fuzz/fuzz.h"

#include "netns/loopback.h"
#include "task/control.h"
#include "task/network/egress.h"

WRAP(int, loopback_route, int routes, rule_list rules, struct error *err)
{
	(void)routes, (void)rules, (void)err;
	return 0;
}

static void allow(const struct request *request)
{
	struct egress egress = EGRESS_NONE;
	struct added_rules *added = pool_zeroed(sizeof *added);
	autoclose int file = open_memory_file("", 0);
	struct error err;
	struct host host;

	assert(host_parse("no.test", 7, &host));
	APPEND(egress.policy.rules.deny, rule_of("no.test"));
	egress.policy.rules.added = added;
	egress.added_rules = file;
	egress.share = pool_zeroed(sizeof *egress.share);
	egress.proxy = 1;
	egress.log = (struct egress_log){ &scratch, "run-0", "a" };
	if (!check_result(widen(&egress, request->hosts, request->may_be_private, &err), &err)) {
		assert(!added->count);
		return;
	}
	assert(!reason_permits(decide_host(&egress.policy.rules, &host, 443).reason));
	check_log();
}

static void hear(const struct task *task, struct slice input)
{
	autoclose int connection = channel_of(input, sizeof(struct error));
	struct error err;

	if (control_hear(task, connection, REQUEST_ALLOW, &err) < 0)
		assert(err.status && memchr(err.text, '\0', sizeof err.text));
}

static void fuzz(struct slice input)
{
	enum { AS_HOSTS, AS_REQUEST, AS_IT_IS, WAYS };
	const struct task task = { .name = "a", .path = scratch.path, .folder = scratch.folder };
	struct request request = { .kind = REQUEST_ALLOW };
	uint32_t way;

	if (!read_number(&input, 1, &way) || input.size > 2 * sizeof request)
		return;
	hear(&task, input);
	request.may_be_private = way / WAYS % 2;
	way %= WAYS;

	int listener = control_open(&task, IGNORED);
	autoclose int asker = control_connect(&task, IGNORED);

	if (way == AS_HOSTS)
		read_message(&input, request.hosts, sizeof request.hosts);
	if (way == AS_REQUEST)
		read_message(&input, &request, sizeof request);
	if (way == AS_IT_IS)
		channel_send(asker, input.bytes, input.size);
	else
		control_tell(asker, &request);

	autoclose int peer = control_take(listener, &request);

	control_close(&task, &listener);
	assert(asker >= 0 && (peer >= 0 || way == AS_IT_IS));
	if (peer >= 0 && request.kind == REQUEST_ALLOW)
		allow(&request);
}
