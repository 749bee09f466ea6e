/* What a proxy that was taken over could tell the supervisor. */
#include "tests/fuzz/fuzz.h"

#include "task/summary.h"

static void fuzz(struct slice input)
{
	const struct task task = { .folder = scratch.tasks, .record.run_id = "run-0" };
	struct egress egress = EGRESS_NONE;

	egress.log = (struct egress_log){ &scratch, "run-0", "a" };
	egress.log.refusals.task = &task;
	/* So that repeats are counted too. */
	egress.log.ledgers[LEDGER_REFUSED].repeats = EGRESS_REPEATS_MOST - 1;
	egress.events = channel_of(input, sizeof(struct egress_event));
	while (egress.events >= 0)
		egress_serve(&egress, (struct pollfd[2]){ { .revents = POLLIN } });
	assert(egress_log_flush(&egress.log, IGNORED) == 0);
	summary_of_egress(&egress);
	check_log();
}
