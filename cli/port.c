/* cordon port: publishes a port of a running task, or lists those that are published. */
#include "base/say.h"
#include "base/text.h"
#include "cli/commands.h"
#include "policy/network_policy.h"
#include "task/control.h"
#include "task/listing.h"

static int list_ports(const struct task *task, struct error *err)
{
	const struct task_row row = listing_row(task);

	if (!row.is_locked || (row.record.has & HAS_STATUS))
		return fail(err, "the task '%s' is not running; see 'cordon ps'", task->name);
	FOR_EACH (port, listing_ports(&row))
		puts(text_printable(*port));
	if (!row.record.ports.count)
		say("%s publishes no port; 'cordon port %s PORT' opens one", task->name,
		    task->name);
	return 0;
}

static int port_main(const char *const *words, struct error *err)
{
	struct request request = { .kind = REQUEST_PUBLISH };
	autoclosetask struct task task = TASK_CLOSED;
	struct publication publication;
	strings operands = { 0 };
	struct state state;

	TRY(subcommand_parse_task(&subcommand_port, NULL, words, 1, 2, &operands, err));

	const char *value = operands.items[1];

	if (value && publication_parse(value, &publication, err) < 0)
		return fail_within(err, "'%.100s'", value);
	TRY(state_open(&state, err));
	TRY(task_find(&state, operands.items[0], &task, err));
	if (!value)
		return list_ports(&task, err);
	text_copy(request.hosts, sizeof request.hosts, value);
	TRY(control_ask(&task, &request, err));
	puts(text_printable(err->text));
	return 0;
}

const struct subcommand subcommand_port = {
	"port",
	"TASK [[[ADDR:]HOST:]INNER]",
	"Publish a running task's port and print its address, or list its ports",
	no_options,
	port_main,
	.examples = "cordon port fix 5173\ton a free port of this machine\n"
		    "cordon port fix 8080:5173\ton port 8080",
};
