#include "cli/docker/run.h"

#include "base/text.h"
#include "cli/docker/mounts.h"
#include "cli/docker/ports.h"
#include "cli/docker/process.h"
#include "common/units.h"

#define WAYS_OUT                                                                              \
	"--allow HOST lets it out, -p publishes a port, and --host-port PORT reaches one of " \
	"the host's"

static int take_network(const struct docker_flag *flag, struct docker_request *request,
			const char *value, struct error *err)
{
	(void)flag;
	if (flag_is_among(value, "none proxy"))
		request_add(request, "network", value);
	else if (text_equal(value, "host"))
		return fail(err,
			    "that would take the task out from behind the allowlist; " WAYS_OUT);
	else if (!flag_is_among(value, "default bridge"))
		return fail(err, "a task joins no network, and has its own; " WAYS_OUT);
	return 0;
}

static int take_host(const struct docker_flag *flag, struct docker_request *request,
		     const char *value, struct error *err)
{
	if (text_ends_with(value, ":host-gateway") || text_ends_with(value, "=host-gateway"))
		return fail(err,
			    "there is no gateway; --host-port PORT shows a port of the host as "
			    "localhost:PORT");
	return flag_pass(flag, request, value, err);
}

static int take_device(const struct docker_flag *flag, struct docker_request *request,
		       const char *value, struct error *err)
{
	const char *path = pool_slice(value, strcspn(value, ":"));
	const char *rest = value + strlen(path);
	const char *unmoved = text_after(rest, pool_format(":%s", path));
	const char *rights = unmoved ? unmoved : rest;

	if (rights[0] && !flag_is_among(rights, ":rw :rwm"))
		return fail(err, "a device keeps its path, and can be read and written; write just "
				 "the path");
	return flag_pass(flag, request, path, err);
}

static int take_security(const struct docker_flag *flag, struct docker_request *request,
			 const char *value, struct error *err)
{
	/* The colon is the older spelling. */
	size_t length = strcspn(value, strchr(value, '=') ? "=" : ":");
	const char *key = pool_slice(value, length);
	const char *setting = value[length] ? value + length + 1 : NULL;
	bool is_on = true;

	(void)flag;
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
	{ "env-file", 0, "FILE", process_take_file },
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
	{ "publish", 'p', "[ADDRESS:]HOST:INNER", ports_take },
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
	{ "workdir", 'w', "DIR", process_take_folder, "chdir" },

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
	{ "restart", 0, "POLICY", flag_refuse, .usual = "no", .refusal =
	  "there is no daemon to restart a task; run cordon from a service that restarts" },
	{ "sig-proxy", 0, NULL, flag_refuse, .usual = "true", .refusal =
	  "signals reach a task in the foreground; use -d, and attach with --sig-proxy=false" },
	{ "stop-signal", 0, "SIGNAL", flag_refuse, .refusal =
	  "name the signal when you stop the task, with 'stop -s'" },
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
	strings command = { 0 };

	TRY(check_swap(request, err));
	request->image = request->operands.items[0];
	if (request->memory)
		request_add(request, "memory", request->memory);
	if (request->quiet)
		request_add(request, "quiet", NULL);
	if (request->dry_run)
		request_add(request, "dry-run", NULL);
	process_finish(request);
	strings_extend(&command, request->operands.items + 1);
	request->operands = command;
	return 0;
}
