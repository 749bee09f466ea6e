/*
 * The plan, the command of an exec and the secrets, as cordon-walls reads them. What is accepted
 * must be safe to go through, and be written back unchanged.
 */
#include "tests/fuzz/fuzz.h"

#include "launcher/delivery.h"
#include "launcher/plan.h"

static void check_delivery(struct slice input)
{
	autoclose int file = wire_of("secrets", input);
	autoclose int sender = -1;
	autoclose int start = -1;

	assert(channel_open(&sender, &start) == 0 && channel_send_fds(sender, &file, 1) == 0);
	delivery_await(start, &(int){ -1 });
}

static void fuzz(struct slice input)
{
	autoclose int as_plan = wire_of("plan", input);
	autoclose int as_command = wire_of("command", input);
	struct command command;
	struct plan plan;

	check_delivery(input);
	if (plan_read(as_plan, &plan, IGNORED) == 0) {
		FOR_EACH (step, plan.mounts.steps)
			assert(mount_plan_top(&plan.mounts, step->target) && step->tree == -1);
		assert(!plan.environment.count || !plan.environment.items[plan.environment.count]);
		assert(check_copy(as_plan, plan_write(&plan, IGNORED)));
	}
	if (command_read(as_command, &command, IGNORED) == 0) {
		assert(command.words.items[0] && !command.words.items[command.words.count]);
		assert(check_copy(as_command, command_write(&command, IGNORED)));
	}
}
