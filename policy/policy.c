/* The table of the options of `cordon run`, and the handlers that have no file of their own. */
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/caller.h"
#include "common/links.h"
#include "common/task_name.h"
#include "policy/handlers.h"

#include <sys/stat.h>
#include <unistd.h>

enum { LABELS_MOST = 100, LABEL_MOST = 4096 };

static int take_name(struct option_target to, const char *value, struct error *err)
{
	TRY(task_check_name(value, err));
	return option_set_text(to, value, err);
}

static int take_task_name(struct option_target to, const char *value, struct error *err)
{
	if (!to.parser->invocation.order)
		return take_name(to, value, err);
	TRY(task_check_any_name(task_name_meant(value), err));
	return option_set_text(to, task_name_meant(value), err);
}

static int take_path(struct option_target to, const char *value, struct error *err)
{
	strings *paths = to.field;
	const char *path;

	TRY(policy_check_room(paths->count, PATHS_MOST, "such paths", err));
	TRY(policy_resolve(to.parser, value, &path, err));
	if (text_equal(to.option->value_name, "DIR") && !S_ISDIR(file_mode(AT_FDCWD, path, 0)))
		return fail(err, "that is not a folder");
	APPEND(*paths, path);
	return 0;
}

static int take_probe_path(struct option_target to, const char *value, struct error *err)
{
	TRY(take_path(to, value, err));

	const char *path =
		to.parser->policy.probe_paths.items[to.parser->policy.probe_paths.count - 1];

	if (path_within(path, "/proc") || path_within(path, "/sys"))
		return fail(err,
			    "the task has its own of that, which the probes check anyway; name "
			    "a folder on a disk");
	return 0;
}

static int take_label(struct option_target to, const char *value, struct error *err)
{
	strings *labels = to.field;

	TRY(policy_check_room(labels->count, LABELS_MOST, "labels", err));
	if (!strcspn(value, "=") || strlen(value) > LABEL_MOST)
		return fail(err, "write KEY or KEY=VALUE, in at most %d bytes", LABEL_MOST);
	APPEND(*labels, value);
	return 0;
}

static int take_new_file(struct option_target to, const char *value, struct error *err)
{
	if (!value[0])
		return fail(err, "the path is empty");
	return option_set_text(to, policy_absolute(to.parser, value), err);
}

static int take_script(struct option_target to, const char *value, struct error *err)
{
	TRY(take_path(to, value, err));
	return policy_check_links(to.parser, value, err);
}

static bool is_standard_input(const char *file)
{
	struct stat named;
	struct stat input;

	return stat(file, &named) == 0 && fstat(STDIN_FILENO, &input) == 0 &&
	       S_ISREG(input.st_mode) && named.st_dev == input.st_dev &&
	       named.st_ino == input.st_ino;
}

/* Other users can read a command line, and a task may be shown the policy's file. */
static int take_upstream(struct option_target to, const char *value, struct error *err)
{
	const char *file = to.parser->reading ? path_resolve(to.parser->reading) : NULL;

	TRY(upstream_name(to.field, value, err));
	if (!to.parser->policy.network.upstream.for_tunnels.url.credentials)
		return 0;
	memset((char *)value, 'x', strlen(value));
	if (file && is_standard_input(file))
		return fail(err, "the task would read the password from its standard input; "
				 "give --policy the file's own name, and redirect from another");
	if (file)
		APPEND(to.parser->policy.hidden, file);
	return 0;
}

static int take_policy_file(struct option_target to, const char *value, struct error *err)
{
	struct policy *policy = &to.parser->policy;
	const char *file = policy_absolute(to.parser, value);
	const char *text;

	to.parser->invocation.policy_file = file;
	TRY(settings_load(file, &text, err));
	TRY(policy_take_text(to.parser, file, text, err));

	const char *real = path_resolve(file);
	const char *link = path_loose_link(file, caller()->home);

	/* Or a task could have the next run's secrets sent elsewhere, and its own command run. */
	if (real && S_ISREG(file_mode(AT_FDCWD, real, 0)))
		APPEND(policy->layer_files, real);
	if (link && (policy->secrets.defined.count || policy->secrets.chosen.count))
		APPEND(policy->trusted_links, link);
	return 0;
}

static const char *print_variable_name(const void *value)
{
	return pool_slice(option_print_text(value), strcspn(option_print_text(value), "="));
}

static const char *print_tristate(const void *value)
{
	return *(const enum tristate *)value == TRISTATE_YES ? "true" : "false";
}

static int take_in_place(struct option_target to, const char *value, struct error *err)
{
	to.parser->has_chosen_place = true;
	return option_set_switch(to, value, err);
}

static const char *print_url(const void *value)
{
	return ((const struct url *)value)->text;
}

#define FIELD(name) OPTION_FIELD(struct policy_parser, policy.name)
#define ITEMS(name) OPTION_LIST(struct policy_parser, policy.name)
#define INVOKED(name) OPTION_FIELD(struct policy_parser, invocation.name)
#define LINE(order, printer) .rank = (order), .print = (printer)

/* clang-format off */
const struct option policy_options[] = {
	{ "name", "NAME", "the task's name; its branch is cordon/NAME (default: the run id)",
	  take_task_name, INVOKED(name),
	  .heading = "The task" },
	{ "from", "REV", "start from REV (default: HEAD)",
	  option_set_text, INVOKED(from) },
	{ "resume", "TASK", "go on in a task that has ended; with no command, as it last ran",
	  option_set_text, INVOKED(resume), .flag_only = true },
	{ "snapshot", "NAME", "start where that snapshot's task stood; with --from, at REV on its ignored files",
	  take_name, INVOKED(snapshot) },
	{ "in-place", NULL, "no new worktree: work in the current checkout or folder",
	  take_in_place, FIELD(in_place), .rank = 1 },
	{ "no-workspace", NULL, "no worktree, and no folder of the caller's to write to",
	  option_set_switch, FIELD(no_workspace), .rank = 1 },
	{ "mirror", "PATH:DEST", "show this folder of the workspace at DEST as well",
	  inner_take_mirror, ITEMS(mirrors), LINE(3, grant_print_paths) },
	{ "rm", NULL, "delete the task's folder once its work is on the branch",
	  option_set_switch, INVOKED(remove) },
	{ "keep", "DURATION", "delete the finished task, with its output, after this long (default: never)",
	  option_set_duration, INVOKED(keep) },
	{ "image", "REF", "take the root from an image, an archive or a folder",
	  image_take_reference, FIELD(image.reference), LINE(1, option_print_text),
	  .heading = "Images, and who the task is" },
	{ "pull", "missing|always|never", "when to fetch the image (default: missing)",
	  option_set_choice, INVOKED(pull) },
	{ "platform", "OS/ARCH", "which of the image's variants to take (default: this machine's)",
	  option_set_text, FIELD(image.platform), .rank = 1, .describe = image_describe_platform },
	{ "writable-root", NULL, "let the task change the image's files, until it ends",
	  option_set_switch, FIELD(image.writable), .rank = 1 },
	{ "entrypoint", "PROGRAM", "run this in place of the image's entry point; '' for none",
	  option_set_any_text, INVOKED(entrypoint) },
	{ "user", "USER[:GROUP]", "who the task is inside; 0 for a root without any privilege",
	  process_take_user, FIELD(process), .letter = 'u', LINE(1, process_print_user) },
	{ "hostname", "NAME", "the host name inside (default: cordon)",
	  process_take_hostname, FIELD(process.hostname), LINE(1, option_print_text) },
	{ "dirty", NULL, "carry the checkout's uncommitted changes into the worktree",
	  option_set_switch, FIELD(workspace.dirty), .rank = 5,
	  .heading = "What the worktree gets" },
	{ "all-objects", NULL, "lend the source's whole object store, stashes included",
	  option_set_switch, FIELD(workspace.all_objects), .rank = 5 },
	{ "hooks", NULL, "run the source's own git hooks, inside",
	  option_set_switch, FIELD(workspace.hooks), .rank = 5 },
	{ "copy", "PATH", "copy ignored files of the checkout into the worktree; PATH can be a pattern",
	  workspace_take_copy, ITEMS(workspace.copies), .rank = 5, .describe = workspace_describe_copies },
	{ "setup", "COMMAND", "run this once, confined, and start tasks from its result; '' for none",
	  workspace_take_setup, FIELD(workspace.setup), .is_script = true, LINE(5, option_print_text) },
	{ "setup-key", "PATTERN", "files whose change makes it run again (default: lock files and manifests)",
	  workspace_take_key, ITEMS(workspace.setup_keys), LINE(5, option_print_text) },
	{ "protect", "PATTERN", "one more path of the workspace that runs on the host later",
	  workspace_take_pattern, ITEMS(workspace.flags.added), LINE(5, option_print_text) },
	{ "unprotect", "PATTERN", "treat such a path as any other file",
	  workspace_take_pattern, ITEMS(workspace.flags.lifted), LINE(5, option_print_text) },
	{ "profile", "NAME", "set up claude, codex, gemini, opencode or aider; with no command, start it",
	  tool_take_profile, ITEMS(profiles), LINE(5, option_print_text), .lossy = true,
	  .heading = "Agents and tools", .choices = tool_profile_names },
	{ "cache", "NAME[:~/DIR]", "keep a package cache from task to task, for this repository",
	  tool_take_cache, ITEMS(caches), LINE(5, tool_print_cache), .choices = cache_names },
	{ "ro", "PATH[:DEST]", "share PATH read-only",
	  grant_take_path, ITEMS(grants), .rank = 3, .describe = grants_describe,
	  .heading = "Files, devices and the kernel" },
	{ "rw", "PATH[:DEST]", "share PATH for writing",
	  grant_take_path, FIELD(grants), .repeats = true },
	{ "hide", "PATH", "show PATH as empty",
	  hide_take, ITEMS(hidden), LINE(3, option_print_text) },
	{ "strict-read", NULL, "the default; --strict-read=false shows the rest of the host too, read-only",
	  option_set_tristate, FIELD(strict_read), LINE(4, print_tristate) },
	{ "socket", "PATH[:DEST]", "let the task connect to this Unix socket of the host",
	  grant_take_socket, FIELD(grants), .repeats = true },
	{ "device", "PATH|gpu", "share a character device, a folder of them, or the GPUs",
	  device_take, FIELD(grants), .repeats = true },
	{ "allow-user-namespaces", NULL, "allow nested user namespaces, as a browser's own sandbox needs",
	  option_set_switch, FIELD(user_namespaces), .rank = 4 },
	{ "allow-hard-links", NULL, "do not search writable shares, though a write then changes hard links elsewhere, and setuid files",
	  option_set_switch, FIELD(hard_links), .rank = 4 },
	{ "seccomp", "FILE", "refuse more system calls, by a profile in Docker's JSON format",
	  syscall_take_profile, FIELD(seccomp), LINE(4, syscall_print_profile), .lossy = true },
	{ "ro-bind", "SRC DEST", "bubblewrap's spelling of --ro SRC:DEST",
	  grant_take_pair, FIELD(grants), .repeats = true, .paired = true },
	{ "bind", "SRC DEST", "bubblewrap's spelling of --rw SRC:DEST",
	  grant_take_pair, FIELD(grants), .repeats = true, .paired = true },
	{ "guarded-bind", "SRC DEST", "the same, with your checkouts there guarded as in place",
	  grant_take_pair, FIELD(grants), .repeats = true, .paired = true },
	{ "tmpfs", "DEST[:size=SIZE,noexec]", "an empty, writable folder at DEST, gone at the end",
	  inner_take_scratch, ITEMS(scratch), .rank = 3, .describe = inner_describe_scratch },
	{ "chdir", "DIR", "start the command in DIR (default: the current folder)",
	  inner_take_directory, FIELD(directory), LINE(3, option_print_text) },
	{ "setenv", "NAME VALUE", "bubblewrap's spelling of --env NAME=VALUE",
	  variable_take_pair, FIELD(variables), .repeats = true, .paired = true, .masked_from = ' ',
	  .heading = "Variables and secrets" },
	{ "env", "NAME[=VALUE]", "set a variable, or pass on the caller's",
	  variable_take, ITEMS(variables), .letter = 'e', .masked_from = '=',
	  LINE(4, print_variable_name), .lossy = true },
	{ "env-file", "FILE", "read variables from FILE, one a line",
	  variable_take_file, FIELD(variables), .repeats = true },
	{ "secret", "NAME", "give the task the credential of the policy's [secret NAME] section",
	  secret_take_choice, ITEMS(secrets.chosen), .secret = true,
	  .rank = 8, .describe = secrets_describe },
	{ "allow", "HOST[:PORT]", "allow a name, *.suffix, @group, address or CIDR (default ports: 80, 443)",
	  network_take_rule, ITEMS(network.rules.allow),
	  .rank = 5, .describe = network_describe_allowed,
	  .heading = "The network", .choices = group_names },
	{ "allow-private", "HOST[:PORT]", "the same, and the name may resolve to a private address",
	  network_take_rule, .repeats = true,
	  .choices = group_names },
	{ "deny", "HOST[:PORT]", "refuse a host even if it is allowed (default: every port)",
	  network_take_rule, ITEMS(network.rules.deny), LINE(5, network_print_rule),
	  .choices = group_names },
	{ "group", "NAME=HOST,...", "define @NAME, or add to it (built in: @github, @anthropic, @openai)",
	  network_take_group, ITEMS(network.groups) },
	{ "add-host", "NAME:ADDRESS", "dial ADDRESS for NAME; allows nothing by itself",
	  network_take_pin, ITEMS(network.rules.pins), LINE(5, network_print_pin) },
	{ "egress", "enforce|report", "report: let unlisted public hosts through, and log them",
	  option_set_choice, FIELD(network.rules.report), .rank = 6 },
	{ "network", "proxy|none", "none: no way in or out, whatever else is allowed",
	  option_set_choice, FIELD(network.none), .rank = 6 },
	{ "publish", "[[ADDR:]HOST:]INNER", "publish the task's port INNER as the host's port HOST (default: a free one, on loopback)",
	  network_take_publication, ITEMS(network.published), .letter = 'p',
	  LINE(7, network_print_publication) },
	{ "publish-all", NULL, "publish each TCP port that the image exposes, on a free one",
	  option_set_switch, FIELD(network.publish_all), .rank = 7 },
	{ "host-port", "PORT", "let the task reach this port of the host's loopback, as localhost:PORT",
	  network_take_host_port, ITEMS(network.rules.host_ports), LINE(5, network_print_port) },
	{ "allow-loopback-udp", NULL, "allow UDP on the task's own loopback",
	  option_set_switch, FIELD(network.loopback_udp), .rank = 6 },
	{ "upstream-proxy", "URL|none", "go out through this proxy (default: the caller's HTTPS_PROXY)",
	  take_upstream, FIELD(network.upstream), .secret = true, LINE(7, network_print_upstream) },
	{ "no-proxy", "HOST,...", "dial these hosts directly, and not through that proxy",
	  network_take_exemption, ITEMS(network.upstream.exempt), LINE(7, network_print_rule) },
	{ "probe-path", "DIR", "prove that DIR cannot be written before the command starts",
	  take_probe_path, ITEMS(probe_paths), LINE(8, option_print_text),
	  .heading = "Probes" },
	{ "canary", "URL", "also prove that this receiver on another host cannot be reached",
	  option_set_url, FIELD(canary), LINE(8, print_url) },
	{ "on-drain", "COMMAND", "a shell command to run when a wall fails; it reads the record",
	  option_set_text, INVOKED(on_drain) },
	{ "on-refuse", "COMMAND", "a shell command to run when a host is first refused; it reads the record",
	  option_set_text, INVOKED(on_refuse), .is_script = true },
	{ "drill-script", "FILE", "a check of your own for 'cordon drill' to run inside",
	  take_script, OPTION_LIST(struct policy_parser, invocation.drill_scripts) },
	{ "timeout", "DURATION", "stop the task after this long; 0 for never (default: 4h)",
	  option_set_duration, FIELD(timeout), LINE(8, option_print_duration),
	  .heading = "Limits" },
	{ "idle-timeout", "DURATION", "stop the task once it has done nothing for this long (default: never)",
	  option_set_duration, FIELD(idle_timeout), LINE(8, option_print_duration) },
	{ "memory", "SIZE", "the most memory that the task may use, with no swap on top",
	  limit_take_size, FIELD(limits.memory), .letter = 'm', LINE(8, limit_print_size) },
	{ "cpus", "N", "the most CPU time that it may use, in CPUs, such as 1.5",
	  limit_take_cpus, FIELD(limits.cpu_thousandths), LINE(8, limit_print_cpus) },
	{ "pids-limit", "N", "the most processes and threads that it may have at once",
	  limit_take_processes, FIELD(limits.processes), LINE(8, limit_print_count) },
	{ "disk-limit", "SIZE", "the most that it may add to its worktree, its home and an image",
	  limit_take_size, FIELD(limits.disk), LINE(8, limit_print_size) },
	{ "ulimit", "NAME=SOFT[:HARD]", "set a resource limit of the command, such as nofile",
	  process_take_ulimit, FIELD(process), .repeats = true,
	  .rank = 2, .describe = process_describe_ulimits,
	  .choices = process_ulimit_names },
	{ "shm-size", "SIZE", "how much /dev/shm can hold",
	  option_set_size, FIELD(process.shared_memory), LINE(2, limit_print_size) },
	{ "stop-timeout", "DURATION", "how long 'cordon stop' waits before it kills; -1 for ever (default: 10s)",
	  option_set_grace, INVOKED(stop_grace) },
	{ "label", "KEY[=VALUE]", "a note of your own on the task, for 'cordon ps --json' to show",
	  take_label, OPTION_LIST(struct policy_parser, invocation.labels), .letter = 'l',
	  .heading = "Running it" },
	{ "cidfile", "FILE", "write the task's name to FILE, which must not exist",
	  take_new_file, INVOKED(name_file), .flag_only = true },
	{ "detach", NULL, "run in the background, and print the task's name once the probes have held",
	  option_set_switch, INVOKED(detach), .letter = 'd', .flag_only = true },
	{ "interactive", NULL, "keep a detached task's standard input open, for 'cordon attach'",
	  option_set_switch, INVOKED(interactive), .letter = 'i', .flag_only = true },
	{ "log-size", "SIZE", "how much of a detached task's output is kept (default: 16m)",
	  option_set_size, INVOKED(log_size) },
	{ "tty", NULL, "give the task a terminal though its output is piped; --tty=false for none",
	  option_set_tristate, INVOKED(terminal), .letter = 't' },
	{ "policy", "FILE", "read options from an INI file",
	  take_policy_file, .flag_only = true },
	{ "quiet", NULL, "print errors only",
	  option_set_switch, INVOKED(quiet), .letter = 'q' },
	{ 0 },
};
/* clang-format on */

struct policy policy_defaults(void)
{
	return (struct policy){ .timeout = TIMEOUT_DEFAULT };
}

const char *parser_start_folder(void)
{
	return caller()->origin ? caller()->origin : "/proc/self/cwd";
}

struct policy_parser parser_defaults(void)
{
	return (struct policy_parser){
		.policy = policy_defaults(),
		.invocation = { .stop_grace = GRACE_DEFAULT, .log_size = INT64_C(16) << 20 },
		.paths_from = parser_start_folder(),
	};
}
