/* The part of a task's plan that serves its agents: their programs, folders and logins. */
#include "policy/plan/parts.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/fate.h"
#include "common/writable.h"
#include "policy/agents/login.h"
#include "policy/agents/new_file.h"
#include "policy/plan/environment.h"
#include "store/cache_store.h"

/* Where installers put an agent, and only a shell's start-up file or an alias may lead. */
#define INSTALLERS_FOLDERS ".local/bin .claude/local .opencode/bin .npm-global/bin .bun/bin"

/* It is first on PATH, so that a shell or a script starts the agent in the same way. */
#define STARTER                                                                            \
	"#!/bin/sh\n"                                                                      \
	"name=%s\n"                                                                        \
	"program=$(set -f; IFS=:; for folder in $PATH " INNER_AGENTS "/$name/found; do\n"  \
	"\t[ \"$folder\" != " INNER_AGENTS "/$name/bin ] && [ -f \"$folder/$name\" ] &&\n" \
	"\t\t[ -x \"$folder/$name\" ] && printf %%s \"$folder/$name\" && break\n"          \
	"done)\n"                                                                          \
	"if [ -z \"$program\" ]; then\n"                                                   \
	"\techo \"cordon: $name is not found inside the sandbox; install it with 'npm "    \
	"install -g %s', or share it with --ro\" >&2\n"                                    \
	"\texit 127\n"                                                                     \
	"fi\n"                                                                             \
	"%s\n"

static const char *inner_path(const struct agent *agent, const char *name)
{
	return pool_format(INNER_AGENTS "/%s/%s", agent->name, name);
}

static int put_script(const char *folder, const char *name, const char *text, struct error *err)
{
	if (!text || text_same(text, read_file(AT_FDCWD, path_join(folder, name), KIB(64), NULL)))
		return 0;

	autoclose int parent =
		make_folders(folder, 0700) < 0 ? -1 : open_directory(AT_FDCWD, folder);

	if (parent < 0 || new_file_put(parent, name, (struct new_file){ text, .mode = 0700 }) < 0)
		return fail_errno(err, "cannot write %s/%s", folder, name);
	return 0;
}

static int share_starter(const struct plan_request *request, const struct agent *agent,
			 struct layout *layout, struct error *err)
{
	const struct mount_step step = {
		.target = inner_path(agent, "bin"),
		.source = path_join(login_locate(request->state, agent, NULL).place, "bin"),
		.why = pool_format("--profile %s: what starts it", agent->name),
	};

	if (!request->unmade) {
		TRY(put_script(step.source, agent->name,
			       pool_format(STARTER, agent->name, agent->package, agent->starter),
			       err));
		TRY(put_script(step.source, "preload.cjs", agent->preload, err));
	}
	return layout_share(layout, step, err);
}

/* What a program needs: the packages that it is among, its release's folder, or only itself. */
static const char *installation_of(const struct agent *agent, const char *program)
{
	const char *packages = strstr(program, "/node_modules/");
	const char *release = strstr(program, "/releases/");

	if (packages)
		return pool_slice(program, (size_t)(packages - program) + strlen("/node_modules"));
	if (release && strstr(program, agent->folder))
		return pool_slice(program, (size_t)(strchrnul(release + strlen("/releases/"), '/') -
						    program));
	return program;
}

/* For an agent that is not on PATH, or whose links do not all come back as a toolchain. */
static void bring_back_program(const struct agent *agent, struct layout *layout, strings withheld)
{
	const struct retrieval retrieval = { layout, withheld, layout->plan.steps.count };
	const char *search_path = caller()->search_path;

	FOR_EACH (folder, text_words(INSTALLERS_FOLDERS))
		search_path = pool_format("%s:%s/%s", search_path, caller()->home, *folder);

	const char *found = path_find_program(agent->name, search_path);
	const char *program = found && !writable_reason(found) ? path_resolve(found) : NULL;

	if (!program)
		return;
	retrieve(&retrieval, installation_of(agent, program));
	/* Claude Code's local installation is a script beside its packages. */
	if (path_within(program, path_join(layout->home, agent->folder)))
		retrieve(&retrieval, path_join(path_parent(program), "node_modules"));
	mount_plan_add(&layout->plan,
		       (struct mount_step){ MOUNT_LINK,
					    path_join(inner_path(agent, "found"), agent->name),
					    .text = program });
}

/* Where the home is an image's, in memory or the host's, the folder is the task's all the same. */
static int share_folder(const struct plan_request *request, const struct agent *agent,
			const char *folder, struct layout *layout, struct error *err)
{
	const char *home =
		request->policy->login_home ?: path_join(request->task_folder, TASK_HOME);
	const struct mount_step step = {
		.target = path_join(layout->home, folder),
		.source = path_join(home, folder),
		.writable = true,
		.why = pool_format("--profile %s: the task's own folder for it", agent->name),
	};
	const struct mount_step *top = mount_plan_top(&layout->plan, step.target);

	if (top && top->kept && !request->policy->login_home)
		return 0;
	TRY(tools_check_place(request, &layout->plan, step.target, err));
	if (!request->unmade) {
		if (make_folders(home, 0700) < 0 || cache_store_make_point(home, folder, true) < 0)
			return fail_errno(err, "cannot make %s", step.source);
		TRY(tools_make_points(&layout->plan, &step, agent->name, err));
	}
	return layout_share(layout, step, err);
}

static int share_login(const struct plan_request *request, const struct agent *agent,
		       struct layout *layout, struct error *err)
{
	const struct login login = login_choose(request->state, agent, request->policy,
						workspace_identity(request->workspace));

	if (!login.agent)
		return 0;

	const struct mount_step step = {
		.target = inner_path(agent, "login"),
		.source = path_join(login.place, LOGIN_COPY),
		.why = pool_format("--profile %s: your login, without its refresh token",
				   agent->name),
		.change = pool_format(login.repository ? "'cordon cache clear %s-state' deletes it"
						       : "'cordon logout %s' deletes it",
				      agent->name),
	};

	if (!request->unmade && make_folders(step.source, 0700) < 0)
		return fail_errno(err, "cannot make %s", step.source);
	return layout_share(layout, step, err);
}

/* Or the task would be paused to move it there, and its end would name it each time. */
static void add_memory_folder(const struct agent *agent, struct layout *layout)
{
	const char *path = path_join(layout->home, agent->memory_folder);
	const struct mount_step *top = mount_plan_top(&layout->plan, path);

	if (top && (top->kept || (top->kind == MOUNT_SHARE && top->why)) &&
	    (top->kept || layout->only_shown ||
	     cache_store_make_point(top->source, path_below(path, top->target), true) == 0))
		mount_plan_add(&layout->plan,
			       (struct mount_step){ MOUNT_SCRATCH, path, .writable = true,
						    .mode = 0700,
						    .why = "a credential store, in memory" });
}

static int plan_agent(const struct plan_request *request, const struct agent *agent,
		      struct layout *layout, strings withheld, struct error *err)
{
	if (!request->image)
		bring_back_program(agent, layout, withheld);
	TRY(share_starter(request, agent, layout, err));
	TRY(share_folder(request, agent, agent->folder, layout, err));
	if (agent->settings_folder)
		TRY(share_folder(request, agent, agent->settings_folder, layout, err));
	if (agent->memory_folder)
		add_memory_folder(agent, layout);
	return share_login(request, agent, layout, err);
}

int agents_plan(const struct plan_request *request, struct layout *layout, strings withheld,
		strings *environment, struct error *err)
{
	FOR_EACH (each, agents_to_set_up(request->policy)) {
		if (plan_agent(request, *each, layout, withheld, err) < 0)
			return fail_within(err, "--profile %s", (*each)->name);
		FOR_EACH (variable, text_pieces((*each)->variables, ' ')) {
			const char *tilde = strchr(*variable, '~');

			environment_set(environment,
					tilde ? pool_format("%.*s%s%s", (int)(tilde - *variable),
							    *variable, layout->home, tilde + 1)
					      : *variable);
		}
	}
	return 0;
}

void agents_plan_path(const struct policy *policy, strings *environment)
{
	FOR_EACH (each, agents_to_set_up(policy))
		FOR_EACH (variable, *environment)
			if (text_after(*variable, "PATH="))
				*variable = pool_format("PATH=%s:%s", inner_path(*each, "bin"),
							text_after(*variable, "PATH="));
}
