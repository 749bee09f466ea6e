#include "task/preview.h"

#include "base/path.h"
#include "base/text.h"
#include "common/table.h"
#include "policy/devices.h"
#include "policy/worktree_include.h"

#include <fcntl.h>

/* state_open() would make it. */
static struct state state_as_it_is(void)
{
	const char *real = path_resolve(state_location());
	int folder = real ? open(real, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;

	return (struct state){ real ? real : state_location(), folder,
			       openat(folder, "tasks", O_PATH | O_DIRECTORY | O_CLOEXEC) };
}

int preview_make(struct run *run, const struct policy *policy, const struct invocation *invocation,
		 const char *const *command, struct error *err)
{
	if (invocation->resume)
		return fail(err, "the plan is shown for a new task only; drop --resume");
	run_begin(run, RUN_PREVIEW, policy, invocation, command);
	/* In the place of the stages that make or start something. */
	run->id = "NAME";
	run->invocation.snapshot = run->invocation.fork = NULL;
	run->state = state_as_it_is();
	run->task.path = pool_format("%s/tasks/%s", run->state.path, run_name(run));
	run->egress.policy = network_policy_in_effect(&run->policy);
	run->egress.names = names_of_rules(&run->egress.policy.rules);
	run->authority = run->egress.policy.rules.brokered.count ? "" : NULL;
	/* If that fails, a run would say so; here the plan shows the result. */
	upstream_inherit(&run->egress.policy.upstream, err);
	return launch(run, err);
}

static const char *find_around(strings folders, const char *path)
{
	FOR_EACH (folder, folders)
		if (path_within(path, *folder))
			return *folder;
	return NULL;
}

static const char *share_advice(const char *path)
{
	const char *word = text_shell_word(path);
	struct stat about = { 0 };

	lstat(path, &about);
	if (S_ISCHR(about.st_mode) || S_ISBLK(about.st_mode)) {
		const char *objection = device_objection(path, &about);

		return objection ? pool_format("--device refuses it: %s", objection)
				 : pool_format("--device %s shares it", word);
	}
	if (S_ISSOCK(about.st_mode))
		return pool_format("--socket %s shares it", word);
	if (path_within(path, "/dev") && !path_within(path, "/dev/shm"))
		return "--device shares a device, or a folder of them";
	return pool_format("--ro %s shares it", word);
}

/* The option that put the step there, or NULL. */
static const char *granted_by(const struct run *run, const struct mount_step *step)
{
	FOR_EACH (grant, run->policy.grants)
		if (text_equal(grant->target, step->target))
			return pool_format("--%s %s", grant_option(grant), grant->spelled);
	FOR_EACH (folder, run->policy.scratch)
		if (text_equal(*folder, step->target))
			return pool_format("--tmpfs %s", *folder);
	return NULL;
}

static struct access explain_share(const struct run *run, const struct mount_step *step,
				   const char *path)
{
	const char *word = text_shell_word(path_moved(path, step->target, step->source));
	const char *option = granted_by(run, step);
	const char *what = step->writable ? "read-write" : "read-only";
	const char *hiding = pool_format("--hide %s hides it", word);
	const char *opening = pool_format("--rw %s makes it writable, and --hide hides it", word);

	FOR_EACH (mirror, run->policy.mirrors)
		if (text_equal(mirror->target, step->target))
			return (struct access){ what,
						pool_format("--mirror of %s", mirror->source) };
	if (step->is_worktree)
		return (struct access){
			what, "the task's own worktree, with the files of the commit alone",
			"--in-place works in your checkout instead"
		};
	if (option && step->is_socket)
		return (struct access){ "reachable", option };
	if (option)
		return (struct access){ what, option, step->writable ? hiding : opening };
	if (path_within(step->target, INNER_RUNTIME))
		return (struct access){ what, "cordon's own" };
	if (step->writable)
		return (struct access){ what, "the workspace, by --in-place", hiding };
	if (find_around(workspace_git_paths(run->workspace), step->target))
		return (struct access){ what, "the repository's git directory" };
	return (struct access){ what,
				step->is_host_entry ? "the host's files" : "a toolchain on PATH",
				opening };
}

static struct access explain_scratch(const struct run *run, const struct mount_step *step,
				     const char *path)
{
	const char *option = granted_by(run, step);
	const char *why = step->kept
				  ? "the task's own home: empty at the start, writable, and kept "
				    "with the task"
				  : "empty at the start, writable, and gone at the end";

	return (struct access){ "private", option ? pool_format("%s: %s", option, why) : why,
				share_advice(path) };
}

static struct access explain_absence(const struct run *run, const struct mount_step *step,
				     const char *path)
{
	const char *hidden = find_around(run->policy.hidden, path);
	const char *store = find_around(run->host.secret.secrets, path);

	if (path_within_any(path, run->host.secret.state))
		return (struct access){ "hidden", "cordon's state folder" };
	if (hidden)
		return (struct access){ "hidden", pool_format("--hide %s", hidden),
					"'cordon policy' shows where that is set" };
	if (store)
		return (struct access){ "hidden", "a credential store", share_advice(store) };
	if (step && step->kind == MOUNT_SCRATCH)
		return explain_scratch(run, step, path);
	if (path_within(path, "/proc") || path_within(path, INNER_RUNTIME))
		return (struct access){ "hidden", "cordon's own" };
	if (!step && !path_within_any(path, run->host.secret.homes))
		return (struct access){
			"hidden",
			run->policy.strict_read == TRISTATE_YES
				? "--strict-read"
				: "a task sees only the system, installed software and what "
				  "is shared",
			share_advice(path)
		};
	return (struct access){ "hidden",
				"homes, sockets, devices and /run are out of sight by default",
				share_advice(path) };
}

struct access preview_explain(const struct run *run, const struct mount_step *step,
			      const char *path)
{
	if (step && step->why)
		return (struct access){ step->writable ? "read-write" : "read-only", step->why,
					step->change };
	switch (step ? step->kind : MOUNT_FOLDER) {
	case MOUNT_SHARE:
		return explain_share(run, step, path);
	case MOUNT_IMAGE:
		if (step->writable)
			return (struct access){ "private",
						"the image's files; changes are gone at the end",
						share_advice(path) };
		return (struct access){ "read-only", "the image's files, and none of the host's",
					pool_format("--writable-root makes them writable, and %s",
						    share_advice(path)) };
	case MOUNT_PIN:
		if (step->writable)
			return (struct access){
				"read-write", "but not to be renamed, for what is guarded in it"
			};
		return (struct access){
			"read-only",
			"guarded: a git directory, a policy file or the kernel's settings"
		};
	case MOUNT_TEXT:
		return (struct access){ "read-only", "written by cordon, to describe the sandbox" };
	case MOUNT_LINK:
		return (struct access){ "a link", pool_format("to %s", step->text), step->change };
	case MOUNT_DEVICE:
		return (struct access){ "read-write", step->device ? granted_by(run, step)
								   : "a harmless device" };
	case MOUNT_PROC:
	case MOUNT_SYS:
	case MOUNT_TERMINALS:
		return (struct access){ "private", "the task's own view of the kernel" };
	default:
		return explain_absence(run, step, path);
	}
}

static void print_line(const char *title, const char *text)
{
	printf("%-12s %s\n", title, text_printable(text));
}

static void print_network(const struct network_policy *network)
{
	const char *upstream = network->upstream.for_tunnels.url.text;

	print_line("network", network->none		   ? "none"
			      : network->rules.report	   ? "any public host, logged"
			      : network->rules.allow.count ? "the allowed hosts, through the proxy"
							   : "no host is allowed");
	FOR_EACH (line, network_policy_describe(network))
		print_line("", *line);
	if (upstream && !network->upstream.named)
		print_line("", pool_format("by way of %s", upstream));
}

void preview_print(const struct run *run)
{
	const struct worktree *worktree = run->workspace.worktree;
	const struct identity *identity = &run->plan.identity;
	strings words = strings_map(CONCAT(run->command), text_shell_word);
	strings names = { 0 };
	strings limits = limit_policy_describe(&run->policy.limits);
	table rows = { 0 };

	FOR_EACH (variable, run->plan.environment)
		APPEND(names, pool_slice(*variable, strcspn(*variable, "=")));
	print_line("command", words.count ? text_join(words, " ") : "none");
	if (run->image.root)
		print_line("image", run->image.digest);
	print_line("in", run->plan.directory);
	print_line("work", worktree ? pool_format("on the branch %s, from %s", worktree->branch,
						  worktree->base ? worktree->base : "no commit")
			   : workspace_top(run->workspace) ? "in place"
							   : "no workspace");
	FOR_EACH (line, policy_describe(&run->declared))
		if (worktree &&
		    (text_after(*line, "copy = ") || text_after(*line, worktree_include_line.name)))
			print_line("", *line);
	if (worktree && run->policy.workspace.setup)
		print_line("set-up", run->policy.workspace.setup);
	print_line("user", pool_format("%s (%u), %s", identity->name, identity->inner.uid,
				       identity->is_unmapped ? "an unused uid on the host"
							     : "as on the host"));
	print_line("variables", text_join(names, " "));
	print_network(&run->egress.policy);
	if (!run->image.root)
		print_line("files",
			   run->policy.strict_read == TRISTATE_NO
				   ? "the rest of the host too, read-only, by --strict-read=false"
				   : "only those below, by --strict-read, the default");
	FOR_EACH (limit, run->plan.limits.of_command)
		APPEND(limits, pool_format("ulimit = %s", limit->text));
	for (size_t i = 0; i < limits.count; i++)
		print_line(i ? "" : "limits", limits.items[i]);
	if (run->plan.user_namespaces)
		print_line("not enforced", "no_user_namespaces, by --allow-user-namespaces");
	print_line("policy_rev", policy_revision(&run->declared));
	putchar('\n');
	table_add(&rows, ARGUMENTS("PATH", "ACCESS", "WHY"));
	FOR_EACH (step, run->plan.mounts.steps) {
		struct access access = preview_explain(run, step, step->target);

		table_add(&rows, ARGUMENTS(step->target, access.what, access.why));
	}
	table_print(rows);
}
