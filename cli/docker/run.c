/* The flags of `docker run` and `docker exec`. */
#include "base/path.h"
#include "base/spawn.h"
#include "base/text.h"
#include "cli/docker/docker.h"
#include "common/caller.h"
#include "common/lines.h"
#include "common/patterns.h"
#include "common/string_list.h"
#include "common/units.h"
#include "policy/settings_file.h"
#include "policy/variables.h"

#define WAYS_OUT                                                                              \
	"--allow HOST lets it out, -p publishes a port, and --host-port PORT reaches one of " \
	"the host's"

enum { RANGE_MOST = 100 };

/* Its lines are taken literally. No message repeats one, which may be a piece of a secret. */
static int take_env_file(struct docker_request *request, const char *value, struct error *err)
{
	const char *text;
	bool is_wary;

	TRY(variable_file_check(value[0] == '/' || !caller()->directory
					? value
					: path_join(caller()->directory, value),
				false, &is_wary, err));
	TRY(settings_load(value, &text, err));

	struct lines lines = lines_of_text(text);

	/* Docker takes such a file for one line, and so for one variable or one comment. */
	if (!strchr(text, '\n') && strchr(text, '\r') && strchr(text, '\r')[1])
		return fail(err, "its lines end with CR alone; save it with LF or CRLF");
	lines.ends_at_cr = false;
	while (lines_next(&lines)) {
		bool has_cr = lines.length && lines.text[lines.length - 1] == '\r';
		const char *line = pool_slice(lines.text, lines.length - has_cr);

		line += strspn(line, " \t\r\v\f");
		if (!line[0] || line[0] == '#')
			continue;
		if (line[0] == '=' || strcspn(line, " \t") < strcspn(line, "="))
			return fail(
				err,
				"line %zu: write NAME=VALUE or NAME, with no blank in or behind "
				"NAME, and no 'export'",
				lines.number);
		if (is_wary && variable_file_check_line(line, err) < 0)
			return fail_within(err, "line %zu", lines.number);
		request_add(request, "env", line);
	}
	return 0;
}

static int take_workdir(struct docker_request *request, const char *value, struct error *err)
{
	if (value[0] && value[0] != '/')
		return fail(err, "write an absolute path");
	return flag_pass_if_set(request, value, err);
}

static void add_variables_and_streams(struct docker_request *request)
{
	FOR_EACH (variable, request->variables)
		request_add(request, "env", *variable);
	request_add(request, request->tty ? "tty" : "tty=false", NULL);
	if (request->interactive)
		request_add(request, "interactive", NULL);
	if (request->detach)
		request_add(request, "detach", NULL);
}

struct range {
	uint64_t first;
	uint64_t last;
};

/* Takes PORT or FIRST-LAST, and the colon before it, off the end of `text`. */
static bool cut_range(char *text, struct range *range)
{
	char *colon = strrchr(text, ':');
	const char *ports = pool_copy(colon ? colon + 1 : text);
	const char *dash = strchr(ports, '-');

	*(colon ? colon : text) = '\0';
	return text_to_number(pool_slice(ports, strcspn(ports, "-")), UINT16_MAX, &range->first) &&
	       text_to_number(dash ? dash + 1 : ports, UINT16_MAX, &range->last) && range->first &&
	       range->first <= range->last;
}

/* -p can name ranges of ports. */
static int take_ports(struct docker_request *request, const char *value, struct error *err)
{
	char *address = pool_slice(value, strcspn(value, "/"));
	const char *protocol = value + strlen(address);
	struct range inner;
	struct range outer;

	if (protocol[0] && strcasecmp(protocol, "/tcp") != 0)
		return fail(err, "only TCP can be published");
	if (!cut_range(address, &inner) || !cut_range(address, &outer))
		return fail(err,
			    "write [ADDRESS:]HOST:INNER, as in 8080:80; cordon does not choose "
			    "the host's port");
	if (outer.last - outer.first != inner.last - inner.first ||
	    inner.last - inner.first >= RANGE_MOST)
		return fail(err, "the two ranges must have one length, of at most %d ports",
			    RANGE_MOST);
	for (; inner.first <= inner.last; inner.first++, outer.first++)
		request_add(request, "publish",
			    pool_format("%s%s%u:%u", address, address[0] ? ":" : "",
					(unsigned)outer.first, (unsigned)inner.first));
	return 0;
}

static int take_network(struct docker_request *request, const char *value, struct error *err)
{
	if (name_matches(value, "none proxy"))
		request_add(request, "network", value);
	else if (text_equal(value, "host"))
		return fail(err,
			    "that would take the task out from behind the allowlist; " WAYS_OUT);
	else if (!name_matches(value, "default bridge"))
		return fail(err, "a task joins no network, and has its own; " WAYS_OUT);
	return 0;
}

static int take_host(struct docker_request *request, const char *value, struct error *err)
{
	if (text_ends_with(value, ":host-gateway") || text_ends_with(value, "=host-gateway"))
		return fail(err,
			    "there is no gateway; --host-port PORT shows a port of the host as "
			    "localhost:PORT");
	return flag_pass(request, value, err);
}

static int take_device(struct docker_request *request, const char *value, struct error *err)
{
	const char *path = pool_slice(value, strcspn(value, ":"));
	const char *rest = value + strlen(path);
	const char *unmoved = text_after(rest, pool_format(":%s", path));
	const char *rights = unmoved ? unmoved : rest;

	if (rights[0] && !name_matches(rights, ":rw :rwm"))
		return fail(err, "a device keeps its path, and can be read and written; write just "
				 "the path");
	return flag_pass(request, path, err);
}

static int take_security(struct docker_request *request, const char *value, struct error *err)
{
	/* The colon is the older spelling. */
	size_t length = strcspn(value, strchr(value, '=') ? "=" : ":");
	const char *key = pool_slice(value, length);
	const char *setting = value[length] ? value + length + 1 : NULL;
	bool is_on = true;

	if (text_equal(key, "no-new-privileges")) {
		TRY(flag_read_truth(setting ? setting : "true", &is_on, err));
		return is_on ? 0
			     : fail(err, "setuid programs never gain privilege in a task; for what "
					 "sudo would do, use --user 0");
	}
	if (setting && (text_equal(setting, "unconfined") || text_equal(value, "label=disable")))
		return fail(err, "that would take a wall away; debuggers work as it is, and "
				 "--allow-user-namespaces lets a browser's own sandbox start");
	if (!setting || !text_equal(key, "seccomp"))
		return fail(err, "that is not supported; there are no-new-privileges and "
				 "seccomp=FILE");
	if (!text_equal(setting, "builtin"))
		request_add(request, "seccomp", setting);
	return 0;
}

/* clang-format off */
const struct docker_flag docker_run_flags[] = {
	{ "add-host", 0, "NAME:ADDRESS", take_host },
	{ "cidfile", 0, "FILE", flag_pass_if_set },
	{ "cpus", 0, "N", flag_pass },
	{ "detach", 'd', NULL, flag_set_switch, REQUEST_FIELD(detach) },
	{ "device", 0, "PATH", take_device },
	{ "dry-run", 0, NULL, flag_set_switch, REQUEST_FIELD(dry_run) },
	{ "entrypoint", 0, "PROGRAM", flag_pass },
	{ "env", 'e', "NAME[=VALUE]", flag_add_text, REQUEST_FIELD(variables) },
	{ "env-file", 0, "FILE", take_env_file },
	{ "hostname", 'h', "NAME", flag_pass_if_set },
	{ "interactive", 'i', NULL, flag_set_switch, REQUEST_FIELD(interactive) },
	{ "label", 'l', "KEY[=VALUE]", flag_pass },
	{ "memory", 'm', "SIZE", flag_set_text, REQUEST_FIELD(memory) },
	{ "memory-swap", 0, "SIZE", flag_set_text, REQUEST_FIELD(memory_and_swap) },
	{ "mount", 0, "type=bind|tmpfs,...", mounts_take_mount },
	{ "name", 0, "NAME", flag_pass_if_set },
	{ "net", 0, "none|bridge", take_network },
	{ "network", 0, "none|bridge", take_network },
	{ "pids-limit", 0, "N", flag_pass },
	{ "platform", 0, "OS/ARCH", flag_pass_if_set },
	{ "publish", 'p', "[ADDRESS:]HOST:INNER", take_ports },
	{ "pull", 0, "missing|always|never", flag_pass },
	{ "quiet", 'q', NULL, flag_set_switch, REQUEST_FIELD(quiet) },
	{ "read-only", 0, NULL, flag_set_switch, REQUEST_FIELD(read_only) },
	{ "rm", 0, NULL, flag_pass },
	{ "security-opt", 0, "no-new-privileges|seccomp=FILE", take_security },
	{ "shm-size", 0, "SIZE", flag_pass },
	{ "stop-timeout", 0, "SECONDS", flag_pass },
	{ "tmpfs", 0, "DEST", mounts_take_tmpfs },
	{ "tty", 't', NULL, flag_set_switch, REQUEST_FIELD(tty) },
	{ "ulimit", 0, "NAME=SOFT[:HARD]", flag_pass },
	{ "user", 'u', "USER[:GROUP]", flag_pass_if_set },
	{ "volume", 'v', "SOURCE:DEST[:ro]", mounts_take_volume },
	{ "workdir", 'w', "DIR", take_workdir, "chdir" },

	/* A container's life. */
	{ "attach", 'a', "STDIN|STDOUT|STDERR", life_take_attach },
	{ "restart", 0, "no|on-failure[:N]|always|unless-stopped", life_take_restart },
	{ "sig-proxy", 0, NULL, life_take_sig_proxy },
	{ "stop-signal", 0, "SIGNAL", life_take_stop_signal },

	/* Every task has these. */
	{ "cap-drop", 0, "CAPABILITY" },
	{ "init", 0, NULL, flag_refuse, .usual = "true",
	  .refusal = "every task has an init, which holds its walls up; drop the flag" },
	{ "no-healthcheck", 0, NULL },

	/* These would take a wall away. */
	{ "privileged", 0, NULL, flag_refuse, .refusal =
	  "that would take every wall away; give what the task needs: --device, "
	  "--allow-user-namespaces, or --user 0 to install packages" },
	{ "cap-add", 0, "CAPABILITY", flag_refuse, .refusal =
	  "a task has no capability, as one would let it undo its walls; debuggers and published "
	  "low ports need none, and --user 0 installs packages" },
	{ "pid", 0, "MODE", flag_refuse, .refusal =
	  "the task could see and signal processes that are not its own; 'cordon exec' runs a "
	  "command beside a task's" },
	{ "ipc", 0, "MODE", flag_refuse, .usual = "private", .refusal =
	  "the task could reach memory that is not its own; --shm-size makes its /dev/shm larger" },
	{ "userns", 0, "MODE", flag_refuse, .refusal =
	  "every wall stands on the task's own user namespace; its files are yours as it is, and "
	  "--user says who it is inside" },
	{ "uts", 0, "MODE", flag_refuse, .refusal =
	  "a task shares no namespace with the host; --hostname gives it the same name" },
	{ "cgroupns", 0, "MODE", flag_refuse, .usual = "private", .refusal =
	  "a task shares no namespace with the host; 'cordon inspect' shows what it used" },
	{ "use-api-socket", 0, NULL, flag_refuse, .refusal =
	  "a container engine's socket gives the task the host; start further tasks from outside" },

	/* These have another way. */
	{ "dns", 0, "ADDRESS", flag_refuse, .refusal =
	  "the proxy resolves names as the host does; --add-host pins one" },
	{ "expose", 0, "PORT", flag_refuse, .refusal = "publish the port with -p HOST:INNER" },
	{ "gpus", 0, "WHICH", flag_refuse, .refusal =
	  "cordon puts no driver into an image; --device gpu shares the devices" },
	{ "publish-all", 'P', NULL, flag_refuse, .refusal = "name each port, with -p HOST:INNER" },
	{ 0 },
};

static const struct docker_flag exec_flags[] = {
	{ "detach", 'd', NULL, flag_set_switch, REQUEST_FIELD(detach) },
	{ "env", 'e', "NAME[=VALUE]", flag_add_text, REQUEST_FIELD(variables) },
	{ "env-file", 0, "FILE", take_env_file },
	{ "interactive", 'i', NULL, flag_set_switch, REQUEST_FIELD(interactive) },
	{ "tty", 't', NULL, flag_set_switch, REQUEST_FIELD(tty) },
	{ "workdir", 'w', "DIR", take_workdir },
	{ "privileged", 0, NULL, flag_refuse, .refusal =
	  "a further command has the task's walls; give 'run' what the task needs" },
	{ "user", 'u', "USER", flag_refuse, .refusal =
	  "a task has one uid; drop the flag, and give --user to 'run'" },
	{ 0 },
};
/* clang-format on */

static int check_swap(const struct docker_request *request, struct error *err)
{
	int64_t memory;
	int64_t both;

	if (request->memory_and_swap &&
	    (!request->memory || !text_to_size(request->memory, &memory) ||
	     !text_to_size(request->memory_and_swap, &both) || memory != both))
		return fail(err, "--memory-swap: a task gets no swap on top of --memory; give both "
				 "the same size, or drop this one");
	return 0;
}

int docker_run_finish(struct docker_request *request, struct error *err)
{
	TRY(check_swap(request, err));
	request->image = request->operands.items[0];
	if (request->memory)
		request_add(request, "memory", request->memory);
	if (request->quiet)
		request_add(request, "quiet", NULL);
	if (request->dry_run)
		request_add(request, "dry-run", NULL);
	add_variables_and_streams(request);
	request->operands = (strings){ request->operands.items + 1, request->operands.count - 1 };
	return 0;
}

static int finish_exec(struct docker_request *request, struct error *err)
{
	(void)err;
	add_variables_and_streams(request);
	/* cordon takes one "--" away there, and Docker does not. */
	request->operands =
		CONCAT(ARGUMENTS(request->operands.items[0], "--"), request->operands.items + 1);
	return 0;
}

static int execute(struct docker_request *request, struct error *err)
{
	TRY(docker_arrange_input(request, err));
	return docker_run_native(request, err);
}

const struct docker_command docker_exec_commands[] = {
	{ "exec,container exec", "CONTAINER COMMAND [ARG...]", "exec", exec_flags, 2, MANY,
	  .finish = finish_exec, .carry_out = execute, .has_tasks_status = true },
	{ 0 },
};
