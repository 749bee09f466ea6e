/* cordon allow: widens a running task's allowlist, from outside. */
#include "base/say.h"
#include "base/text.h"
#include "cli/commands.h"
#include "policy/network_policy.h"
#include "task/control.h"

struct settings {
	bool may_be_private;
	strings host_ports;
};

static int take_host_port(struct option_target to, const char *value, struct error *err)
{
	strings *ports = to.field;

	TRY(inner_port_parse(value, &(uint16_t){ 0 }, err));
	APPEND(*ports, value);
	return 0;
}

static const struct option options[] = {
	{ "private", NULL, "the names may resolve to private addresses, as with --allow-private",
	  option_set_switch, OPTION_FIELD(struct settings, may_be_private) },
	{ "host-port", "PORT",
	  "let the task reach this port of the host's loopback, as localhost:PORT", take_host_port,
	  OPTION_LIST(struct settings, host_ports) },
	{ 0 },
};

static int ask(const struct task *task, struct request request, strings values, struct error *err)
{
	const char *text = text_join(values, " ");

	if (!values.count)
		return 0;
	if (strlen(text) >= sizeof request.hosts)
		return fail(err, "that is over %zu bytes of hosts; give fewer at a time",
			    sizeof request.hosts - 1);
	text_copy(request.hosts, sizeof request.hosts, text);
	TRY(control_ask(task, &request, err));
	say("allowed %s%s for %s%s%s",
	    request.kind == REQUEST_ALLOW ? ""
	    : values.count > 1		  ? "the host's ports "
					  : "the host's port ",
	    text, task->name, err->text[0] ? ", but " : "", err->text);
	return 0;
}

static int allow_main(const char *const *words, struct error *err)
{
	autoclosetask struct task task = TASK_CLOSED;
	struct settings settings = { 0 };
	strings operands = { 0 };
	struct state state;

	TRY(subcommand_parse_task(&subcommand_allow, &settings, words, 1, SIZE_MAX, &operands,
				  err));

	const strings hosts = { operands.items + 1, operands.count - 1 };

	if (!hosts.count && !settings.host_ports.count)
		return fail(err, "write 'cordon allow TASK HOST[:PORT]...', or 'cordon allow TASK "
				 "--host-port PORT'");
	TRY(state_open(&state, err));
	TRY(task_find(&state, operands.items[0], &task, err));
	TRY(ask(&task,
		(struct request){ .kind = REQUEST_ALLOW,
				  .may_be_private = settings.may_be_private },
		hosts, err));
	return ask(&task, (struct request){ .kind = REQUEST_HOST_PORTS }, settings.host_ports, err);
}

const struct subcommand subcommand_allow = {
	"allow",
	"[--private] [--host-port PORT] TASK [HOST[:PORT]...]",
	"Let a running task reach more hosts, or a port of this machine",
	options,
	allow_main,
	.examples = "cordon allow fix docs.example.com\ta host\n"
		    "cordon allow fix --host-port 5432\tyour own database",
};
