/* The flags of `docker run` and `docker create`. */
#include "base/text.h"
#include "cli/docker/docker.h"
#include "common/patterns.h"

#define WAYS_OUT                                                                              \
	"--allow HOST lets it out, -p publishes a port, and --host-port PORT reaches one of " \
	"the host's"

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

/* A pin allows nothing: it takes --allow NAME:PORT to reach a port of the host by that name. */
static int take_host(struct docker_request *request, const char *value, struct error *err)
{
	if (text_ends_with(value, ":host-gateway") || text_ends_with(value, "=host-gateway"))
		value = pool_format("%.*s:127.0.0.1",
				    (int)(strlen(value) - strlen(":host-gateway")), value);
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

/* A line that does not ask for these has them in Docker too, but for the one of debuggers. */
static int take_capability(struct docker_request *request, const char *value, struct error *err)
{
	(void)request;
	FOR_EACH (usual, text_words("AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD "
				    "NET_BIND_SERVICE NET_RAW SETFCAP SETGID SETPCAP SETUID "
				    "SYS_CHROOT SYS_PTRACE"))
		if (strcasecmp(value + (strncasecmp(value, "CAP_", 4) == 0 ? 4 : 0), *usual) == 0)
			return 0;
	return fail(err, "a task has no capability, as one would let it undo its walls; debuggers "
			 "and published low ports need none, and --user 0 installs packages");
}

static int take_dns(struct docker_request *request, const char *value, struct error *err)
{
	(void)value;
	(void)err;
	APPEND(request->notes, "--dns has no effect: the proxy resolves names as the host does, "
			       "and --add-host pins one");
	return 0;
}

/* clang-format off */
const struct docker_flag docker_run_flags[] = {
	{ "add-host", 0, "NAME:ADDRESS", take_host },
	{ "cap-add", 0, "CAPABILITY", take_capability },
	{ "cidfile", 0, "FILE", flag_pass_if_set },
	{ "cpu-period", 0, "MICROSECONDS", flag_set_text, REQUEST_FIELD(cpu_period) },
	{ "cpu-quota", 0, "MICROSECONDS", flag_set_text, REQUEST_FIELD(cpu_quota) },
	{ "cpus", 0, "N", flag_pass },
	{ "detach", 'd', NULL, flag_set_switch, REQUEST_FIELD(detach) },
	{ "device", 0, "PATH", take_device },
	{ "dry-run", 0, NULL, flag_set_switch, REQUEST_FIELD(dry_run) },
	{ "entrypoint", 0, "PROGRAM", flag_pass },
	{ "env", 'e', "NAME[=VALUE]", flag_add_text, REQUEST_FIELD(variables) },
	{ "env-file", 0, "FILE", process_take_env_file },
	{ "expose", 0, "PORT", publish_take_exposed },
	{ "gpus", 0, "all|N|device=N,...", resources_take_gpus },
	{ "hostname", 'h', "NAME", flag_pass_if_set },
	{ "interactive", 'i', NULL, flag_set_switch, REQUEST_FIELD(interactive) },
	{ "label", 'l', "KEY[=VALUE]", flag_pass },
	{ "log-opt", 0, "KEY=VALUE", resources_take_log_option },
	{ "memory", 'm', "SIZE", flag_set_text, REQUEST_FIELD(memory) },
	{ "mount", 0, "type=bind|volume|tmpfs,...", mounts_take_mount },
	{ "name", 0, "NAME", flag_pass_if_set },
	{ "net", 0, "none|bridge", take_network },
	{ "network", 0, "none|bridge", take_network },
	{ "pids-limit", 0, "N", flag_pass },
	{ "platform", 0, "OS/ARCH", flag_pass_if_set },
	{ "publish", 'p', "[[ADDRESS:]HOST:]INNER", publish_take_ports },
	{ "publish-all", 'P', NULL, flag_set_switch, REQUEST_FIELD(publish_all) },
	{ "pull", 0, "missing|always|never", flag_pass },
	{ "quiet", 'q', NULL, flag_set_switch, REQUEST_FIELD(quiet) },
	{ "read-only", 0, NULL, flag_set_switch, REQUEST_FIELD(read_only) },
	{ "result", 0, "FILE", flag_set_text, REQUEST_FIELD(result) },
	{ "rm", 0, NULL, flag_pass },
	{ "security-opt", 0, "no-new-privileges|seccomp=FILE", take_security },
	{ "shm-size", 0, "SIZE", flag_pass },
	{ "stop-timeout", 0, "SECONDS", flag_pass },
	{ "storage-opt", 0, "size=SIZE", resources_take_storage_option },
	{ "tmpfs", 0, "DEST", mounts_take_tmpfs },
	{ "tty", 't', NULL, flag_set_switch, REQUEST_FIELD(tty) },
	{ "ulimit", 0, "NAME=SOFT[:HARD]", flag_pass },
	{ "user", 'u', "USER[:GROUP]", flag_pass_if_set },
	{ "volume", 'v', "[SOURCE:]DEST[:ro]", mounts_take_volume },
	{ "volumes-from", 0, "CONTAINER[:ro]", flag_add_text, REQUEST_FIELD(volumes_from) },
	{ "workdir", 'w', "DIR", process_take_workdir, "chdir" },

	/* A container's life. */
	{ "attach", 'a', "STDIN|STDOUT|STDERR", life_take_attach },
	{ "restart", 0, "no|on-failure[:N]|always|unless-stopped", life_take_restart },
	{ "sig-proxy", 0, NULL, life_take_sig_proxy },
	{ "stop-signal", 0, "SIGNAL", life_take_stop_signal },

	/* Every task has these. */
	{ "cap-drop", 0, "CAPABILITY" },
	{ "init", 0, NULL },
	{ "no-healthcheck", 0, NULL },

	/* These change no wall, and cordon has nothing to do for them. */
	{ "annotation", 0, "KEY=VALUE" },
	{ "blkio-weight", 0, "N" },
	{ "cpu-shares", 'c', "N" },
	{ "disable-content-trust", 0, NULL, flag_refuse, .usual = "true", .refusal =
	  "cordon checks no Notary signatures; name the image by its digest, or use skopeo's policy" },
	{ "dns", 0, "ADDRESS", take_dns },
	{ "dns-option", 0, "OPTION" },
	{ "dns-search", 0, "DOMAIN" },
	{ "domainname", 0, "NAME" },
	{ "group-add", 0, "GROUP" },
	{ "log-driver", 0, "DRIVER" },
	{ "mac-address", 0, "ADDRESS" },
	{ "memory-reservation", 0, "SIZE" },
	{ "memory-swap", 0, "SIZE" },
	{ "memory-swappiness", 0, "N" },
	{ "oom-kill-disable", 0, NULL },
	{ "oom-score-adj", 0, "N" },

	/* These would take a wall away. */
	{ "privileged", 0, NULL, flag_refuse, .refusal =
	  "that would take every wall away; give what the task needs: --device, "
	  "--allow-user-namespaces, or --user 0 to install packages" },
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
	{ "cpuset-cpus", 0, "LIST", flag_refuse, .refusal =
	  "--cpus bounds the task's CPU time, and 'taskset -c LIST docker run' starts it on those" },
	{ "runtime", 0, "NAME", flag_refuse, .usual = "runc", .refusal =
	  "cordon is the runtime; --gpus shares the GPUs" },
	{ 0 },
};

/* clang-format on */

int docker_run_finish(struct docker_request *request, struct error *err)
{
	TRY(resources_add_flags(request, err));
	request->image = request->operands.items[0];
	if (request->memory)
		request_add(request, "memory", request->memory);
	publish_add_flags(request);
	if (request->quiet)
		request_add(request, "quiet", NULL);
	if (request->dry_run)
		request_add(request, "dry-run", NULL);
	process_add_flags(request);
	request->operands = (strings){ request->operands.items + 1, request->operands.count - 1 };
	return 0;
}
