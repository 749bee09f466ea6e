/* cordon allow: widens a running task's allowlist, from outside. */
#include "base/say.h"
#include "base/text.h"
#include "cli/commands.h"
#include "task/control.h"

static const struct option options[] = {
	{ "private", NULL, "the names may resolve to private addresses, as with --allow-private",
	  option_set_switch },
	{ 0 },
};

static int allow_main(const char *const *words, struct error *err)
{
	struct request request = { .kind = REQUEST_ALLOW };
	bool may_be_private = false;
	autoclosetask struct task task = TASK_CLOSED;
	strings operands = { 0 };
	struct state state;

	TRY(subcommand_parse_task(&subcommand_allow, &may_be_private, words, 2, SIZE_MAX, &operands,
				  err));

	const char *name = operands.items[0];
	const char *hosts = text_join((strings){ operands.items + 1, operands.count - 1 }, " ");

	if (strlen(hosts) >= sizeof request.hosts)
		return fail(err, "that is over %zu bytes of hosts; give fewer at a time",
			    sizeof request.hosts - 1);
	text_copy(request.hosts, sizeof request.hosts, hosts);
	request.may_be_private = may_be_private;
	TRY(state_open(&state, err));
	TRY(task_find(&state, name, &task, err));
	TRY(control_ask(&task, &request, err));
	say("allowed %s for %s%s%s", hosts, task.name, err->text[0] ? ", but " : "", err->text);
	return 0;
}

const struct subcommand subcommand_allow = {
	"allow",
	"[--private] TASK HOST[:PORT]...",
	"Let a running task reach more hosts",
	options,
	allow_main,
};
