/* One object of `docker inspect`. Fields are in Docker's order, in which templates print them. */
#include "cli/docker/container.h"

#include "base/files.h"
#include "base/path.h"
#include "base/spawn.h"
#include "base/text.h"
#include "common/units.h"
#include "policy/plan/environment.h"
#include "policy/plan/image_root.h"

#define NEVER "0001-01-01T00:00:00Z"
#define CONTAINER_FILE_MOST MIB(64)

static json_t *state_of(const struct task_row *task)
{
	const struct task_record *record = &task->record;

	/* clang-format off */
	return json_pack("{ss sb sb sb sb sb si si so ss ss}",
		"Status", container_state(task),
		"Running", container_is_up(task),
		"Paused", container_is(task, "paused"),
		"Restarting", container_is(task, "restarting"),
		"OOMKilled", record->cause == CAUSE_OUT_OF_MEMORY,
		"Dead", container_is(task, "dead"),
		"Pid", container_is_up(task) && task->is_locked ? record->supervisor.pid : 0,
		"ExitCode", container_exit_code(task),
		"Error", json_text(record->error ?: ""),
		"StartedAt", record->started ?: NEVER,
		"FinishedAt", record->finished ?: NEVER);
	/* clang-format on */
}

/* No value is kept for a task of `cordon run`, so its variables are bare names. */
static strings environment_of(const struct task_row *task, const struct image *image)
{
	const char *text = read_file(AT_FDCWD, path_join(task->folder, CONTAINER_FILE),
				     CONTAINER_FILE_MOST, NULL);
	json_auto_t *kept = text ? json_loads(text, 0, NULL) : NULL;
	strings given = json_get_byte_list(kept, "environment");
	strings environment = { 0 };
	strings unknown = { 0 };

	if (task->record.image)
		image_root_variables(image, &environment);
	FOR_EACH (variable, given)
		environment_set(&environment, *variable);
	FOR_EACH (name, container_settings(task, "env")) {
		if (environment_get(given, *name))
			continue;
		environment_unset(&environment, *name);
		APPEND(unknown, *name);
	}
	strings_extend(&environment, unknown.items);
	return environment;
}

/* How many words of the command are its entry point. */
static size_t entrypoint_length(const struct task_record *record, const struct image *image)
{
	const char *given =
		json_get_text(json_object_get(record->container, "Config"), "Entrypoint");

	if (given)
		return given[0] && record->command.count;
	for (size_t i = 0; i < image->entrypoint.count; i++)
		if (i >= record->command.count ||
		    !text_equal(record->command.items[i], image->entrypoint.items[i]))
			return 0;
	return image->entrypoint.count;
}

/* Not the image's, as the task does not run as that. */
static const char *user_of(const struct task_row *task)
{
	const struct task_user *user = &task->record.user;

	return container_setting(task, "user")
		       ?: user->name
			  ? pool_format("%lld:%lld", (long long)user->uid, (long long)user->gid)
			  : "";
}

static json_t *config_of(const struct task_row *task)
{
	const struct task_record *record = &task->record;
	const struct image image = container_image(record->image_digest);
	const json_t *asked = json_object_get(record->container, "Config");
	bool has_input = json_get_flag(asked, "OpenStdin");
	bool is_attached = asked ? !json_get_flag(asked, "Detached") : !record->detached;
	size_t own = entrypoint_length(record, &image);
	strings entrypoint = { record->command.items, own };

	UNSHARE(entrypoint);
	/* clang-format off */
	return json_pack("{so ss so sb sb sb so* sb sb sb so so so so? so so so ss* so*}",
		"Hostname", json_text(container_setting(task, "hostname") ?: "cordon"),
		"Domainname", "",
		"User", json_text(user_of(task)),
		"AttachStdin", has_input && is_attached,
		"AttachStdout", is_attached,
		"AttachStderr", is_attached,
		"ExposedPorts", set_of(container_ports_exposed(task)),
		"Tty", record->tty || json_get_flag(asked, "Tty"),
		"OpenStdin", has_input,
		"StdinOnce", has_input && is_attached,
		"Env", json_texts(environment_of(task, &image).items),
		"Cmd", list_or_null(record->command.count ? record->command.items + own : NULL),
		"Image", json_text(record->image ?: ""),
		"Volumes", set_of(image.volumes),
		"WorkingDir", json_text(record->directory ?: container_setting(task, "chdir")
							  ?: image.directory ?: ""),
		"Entrypoint", list_or_null(entrypoint.items),
		"Labels", container_labels(record->labels, record->image_digest),
		"StopSignal", record->stop_signal,
		"StopTimeout", !(record->has & HAS_STOP_GRACE) ? NULL
			: json_integer(record->stop_grace < 0 ? -1 : record->stop_grace / SECONDS(1)));
	/* clang-format on */
}

static json_t *bindings_of(container_ports ports)
{
	json_t *bindings = json_object();

	FOR_EACH (port, ports) {
		const char *key = pool_format("%u/tcp", port->inner);

		if (!json_object_get(bindings, key))
			json_object_set_new(bindings, key,
					    port->address ? json_array() : json_null());
		if (port->address)
			json_array_append_new(
				json_object_get(bindings, key),
				json_pack("{ss ss}", "HostIp", port->address, "HostPort",
					  port->outer ? pool_format("%u", port->outer) : ""));
	}
	return bindings;
}

static json_t *binds_of(const json_t *mounts)
{
	strings binds = { 0 };

	FOR_EACH_ELEMENT (mount, mounts)
		APPEND(binds,
		       pool_format("%s:%s%s",
				   json_get_text(mount, "Name") ?: json_peek_text(mount, "Source"),
				   json_peek_text(mount, "Destination"),
				   json_get_flag(mount, "RW") ? "" : ":ro"));
	return list_or_null(binds.items);
}

static json_t *tmpfs_of(const struct task_row *task)
{
	strings values = container_settings(task, "tmpfs");
	json_t *all = values.count ? json_object() : NULL;

	FOR_EACH (value, values) {
		size_t length = strcspn(*value, ":");

		json_object_set_new(all, pool_slice(*value, length),
				    json_text(*value + length + ((*value)[length] == ':')));
	}
	return all;
}

static json_t *devices_of(const struct task_row *task)
{
	json_t *devices = json_array();

	FOR_EACH (path, container_settings(task, "device"))
		json_array_append_new(devices,
				      json_pack("{so so ss}", "PathOnHost", json_text(*path),
						"PathInContainer", json_text(*path),
						"CgroupPermissions", "rw"));
	return devices;
}

/* 0 for none. */
static json_int_t amount_of(const struct task_row *task, const char *option)
{
	int64_t amount;

	return text_to_size(container_setting(task, option) ?: "", &amount) ? amount : 0;
}

static json_int_t nanocpus_of(const struct task_row *task)
{
	double cpus = strtod(container_setting(task, "cpus") ?: "0", NULL);

	return cpus > 0 && cpus < 1e6 ? (json_int_t)(cpus * 2000 + 1) / 2 * 1000000 : 0;
}

static json_t *restart_policy_of(const struct task_record *record)
{
	const char *policy = json_get_text(record->container, "Restart") ?: "no";
	size_t length = strcspn(policy, ":");
	uint64_t most = 0;

	if (policy[length])
		text_to_number(policy + length + 1, INT64_MAX, &most);
	return json_pack("{ss sI}", "Name", pool_slice(policy, length), "MaximumRetryCount",
			 (json_int_t)most);
}

static json_t *host_config_of(const struct task_row *task, const json_t *mounts)
{
	const struct task_record *record = &task->record;
	json_int_t processes = amount_of(task, "pids-limit");

	/* clang-format off */
	return json_pack("{so s{ss s{}} ss so so sb sn s[s] ss so ss ss sb sb sb s[s] so* sI ss sI sI so sI so? sb}",
		"Binds", binds_of(mounts),
		"LogConfig", "Type", record->logged || record->detached || record->unstarted ? "local" : "none", "Config",
		"NetworkMode", container_network(task),
		"PortBindings", bindings_of(container_ports_asked(task)),
		"RestartPolicy", restart_policy_of(record),
		"AutoRemove", record->remove,
		"CapAdd",
		"CapDrop", "ALL",
		"CgroupnsMode", "private",
		"ExtraHosts", list_or_null(container_settings(task, "add-host").items),
		"IpcMode", "private",
		"PidMode", "",
		"Privileged", false,
		"PublishAllPorts", text_same(container_setting(task, "publish-all"), "true"),
		"ReadonlyRootfs", !record->writable_root,
		"SecurityOpt", "no-new-privileges",
		"Tmpfs", tmpfs_of(task),
		"ShmSize", amount_of(task, "shm-size"),
		"Runtime", "cordon",
		"Memory", amount_of(task, "memory"),
		"NanoCpus", nanocpus_of(task),
		"Devices", devices_of(task),
		"MemorySwap", amount_of(task, "memory"),
		"PidsLimit", processes ? json_integer(processes) : NULL,
		"Init", true);
	/* clang-format on */
}

/* A task has no address that the host could dial: any would be another machine's. */
static json_t *no_addresses(void)
{
	return json_pack("{ss ss si ss ss}", "Gateway", "", "IPAddress", "", "IPPrefixLen", 0,
			 "GlobalIPv6Address", "", "MacAddress", "");
}

static json_t *network_settings_of(const struct task_row *task)
{
	json_t *settings = json_pack("{so}", "Ports", bindings_of(container_ports_open(task)));
	json_t *network = json_pack("{sn ss}", "Aliases", "NetworkID", "");

	json_object_update_new(network, no_addresses());
	json_object_update_new(settings, no_addresses());
	json_object_set_new(settings, "Networks",
			    json_pack("{so}", container_network(task), network));
	return settings;
}

json_t *container_details(const struct task_row *task, bool with_size)
{
	const struct task_record *record = &task->record;
	const char *const *command = record->command.count ? record->command.items : ARGUMENTS("");
	json_auto_t *mounts = container_mounts(task);
	int64_t with_image = 0;
	int64_t written = with_size ? container_size(task, &with_image) : 0;

	/* clang-format off */
	return json_pack("{ss ss so so so so ss sI ss so so* so* sO so so so}",
		"Id", task->name,
		"Created", record->created ?: NEVER,
		"Path", json_text(command[0]),
		"Args", json_texts(command + 1),
		"State", state_of(task),
		"Image", json_text(record->image_digest ?: ""),
		"Name", pool_format("/%s", task->name),
		"RestartCount", (json_int_t)record->restarts,
		"Platform", "linux",
		"HostConfig", host_config_of(task, mounts),
		"SizeRw", with_size ? json_integer(written) : NULL,
		"SizeRootFs", with_size ? json_integer(with_image) : NULL,
		"Mounts", mounts,
		"Config", config_of(task),
		"NetworkSettings", network_settings_of(task),
		"Cordon", listing_details(task));
	/* clang-format on */
}
