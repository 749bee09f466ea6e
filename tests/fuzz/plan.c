/*
 * The plan, and the command of an exec, as cordon-walls reads them. The input is what follows the
 * name of the build. What is accepted must be safe to go through, and be written back unchanged.
 */
#include "tests/fuzz/fuzz.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "launcher/plan.h"

static int seal(const char *kind, struct slice input)
{
	struct wire wire = wire_writer(kind);

	wire_bytes(&wire, (char *)input.bytes, input.size);
	return wire_seal(&wire, IGNORED);
}

static void check_copy(int file, int written)
{
	autoclose int again = written;
	size_t sizes[2];
	const char *original = read_rest(file, MIB(1), &sizes[0]);
	const char *copy = read_rest(again, MIB(1), &sizes[1]);

	assert(original && copy && sizes[0] == sizes[1] && memcmp(original, copy, sizes[0]) == 0);
}

static void fuzz(struct slice input)
{
	autoclose int as_plan = seal("plan", input);
	autoclose int as_command = seal("command", input);
	struct command command;
	struct plan plan;
	struct error err;

	if (plan_read(as_plan, &plan, &err) == 0) {
		FOR_EACH (step, plan.mounts.steps)
			assert(mount_plan_top(&plan.mounts, step->target) && step->tree == -1);
		assert(!plan.environment.count || !plan.environment.items[plan.environment.count]);
		check_copy(as_plan, plan_write(&plan, &err));
	}
	if (command_read(as_command, &command, &err) == 0) {
		assert(command.words.items[0] && !command.words.items[command.words.count]);
		check_copy(as_command, command_write(&command, &err));
	}
}
