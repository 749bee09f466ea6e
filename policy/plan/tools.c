/* The part of a task's plan that serves its tools: toolchains, caches and git's settings. */
#include "policy/plan/parts.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/caller.h"
#include "policy/plan/environment.h"
#include "policy/plan/image_files.h"
#include "policy/plan/venv.h"
#include "store/cache_store.h"
#include "worktree/host/config.h"
#include "worktree/host/config_file.h"

#include <stdlib.h>
#include <sys/stat.h>

#define INNER_GIT_CONFIG INNER_RUNTIME "/gitconfig"
#define POSTGRES_SOCKETS "/run/postgresql"

enum { CONFIG_FILES_MOST = 20 };

/* Over a share it needs a place that is there, as cordon adds none to a tree of the user's. */
int tools_check_place(const struct plan_request *request, const struct mount_plan *plan,
		      const char *target, struct error *err)
{
	const struct mount_step *top = mount_plan_top(plan, target);

	if (workspace_inner_top(request->workspace) && workspace_holds(request->workspace, target))
		return fail(err, "its place, %s, is in the workspace; drop it, or start elsewhere",
			    target);
	if (top && top->is_users_scratch)
		return fail(err, "its place, %s, is to be empty by --tmpfs; drop one of them",
			    target);
	if (!top || top->kind != MOUNT_SHARE)
		return 0;

	const char *on_host = path_moved(target, top->target, top->source);
	const char *real = path_resolve(on_host);

	if (text_equal(top->target, target) || !real || !text_equal(real, on_host))
		return fail(
			err,
			"its place, %s, is taken by the host's %s, which a grant or PATH shares; "
			"drop one of them",
			target, top->source);
	return 0;
}

/* For what is shared below it, such as --ro ~/.claude/CLAUDE.md. */
int tools_make_points(const struct mount_plan *plan, const struct mount_step *part,
		      const char *name, struct error *err)
{
	FOR_EACH (step, plan->steps) {
		if ((step->kind != MOUNT_SHARE && !step->is_users_scratch) ||
		    !path_beneath(step->target, part->target) ||
		    cache_store_make_point(
			    part->source, path_below(step->target, part->target),
			    !step->source || S_ISDIR(file_mode(AT_FDCWD, step->source, 0))) == 0)
			continue;
		error_set(err, STATUS_FAILED, errno, "cannot make a place for %s in it",
			  step->target);
		return fail_advising(
			err, "a task left something there: run 'cordon cache clear %s'", name);
	}
	return 0;
}

static int share_cache(const struct plan_request *request, const struct cache *cache,
		       struct layout *layout, struct error *err)
{
	const struct stored_cache stored =
		cache_store_locate(cache->name, workspace_identity(request->workspace));

	if (!request->unmade)
		TRY(cache_store_hold(request->state, &stored, cache->parts, err));
	for (const char *const *part = cache->parts; *part; part++) {
		const struct mount_step step = {
			.target = path_tidy(*part, layout->home),
			.source = cache_store_part(request->state, &stored, *part),
			.writable = true,
			.why = pool_format("--cache %s: kept for this repository's tasks, apart "
					   "from the host's",
					   cache->name),
			.change = pool_format("'cordon cache clear %s' empties it", cache->name),
		};

		TRY(tools_check_place(request, &layout->plan, step.target, err));
		if (!request->unmade)
			TRY(tools_make_points(&layout->plan, &step, cache->name, err));
		TRY(layout_share(layout, step, err));
	}
	return 0;
}

static void set_variables(const struct cache *cache, const char *home, strings *environment)
{
	for (const char *const *variable = cache->variables; *variable; variable++) {
		int name = (int)strcspn(*variable, "=");
		const char *in_home = text_after(*variable + name, "=~/");

		environment_set(environment,
				in_home ? pool_format("%.*s=%s/%s", name, *variable, home, in_home)
					: *variable);
	}
}

struct reading {
	strings withheld;
	strings settings;
	size_t files;
};

/* A conditional include is for certain repositories, and a task's new one is none of them. */
static void read_config(struct reading *reading, const char *path)
{
	const struct config_reader reader = { .owner = caller()->id };
	const char *real = reading->files++ < CONFIG_FILES_MOST ? path_resolve(path) : NULL;
	strings settings = { 0 };

	if (!real || path_within_any(real, reading->withheld))
		return;
	config_file_read(reader, real, &settings);
	FOR_EACH (setting, settings) {
		const char *included = config_included_by(reader, path, *setting);

		if (included && text_after(*setting, "include."))
			read_config(reading, included);
		else
			APPEND(reading->settings, *setting);
	}
}

static void read_global(struct reading *reading)
{
	const char *only = getenv("GIT_CONFIG_GLOBAL");
	const char *shared = getenv("XDG_CONFIG_HOME");

	if (only) {
		read_config(reading, only);
		return;
	}
	read_config(reading, shared && shared[0] ? path_join(shared, "git/config")
						 : path_join(caller()->home, ".config/git/config"));
	read_config(reading, path_join(caller()->home, ".gitconfig"));
}

/*
 * The user's global settings, as far as worktree/host/config.c carries them, for the repositories
 * that a task makes or clones for itself. It stands in for the system's file, and includes that.
 */
static const char *git_identity_config(strings withheld)
{
	struct reading reading = { withheld };
	/* First a stand-in, so that a machine with no git identity can commit. */
	const char *text = pool_format("[user]\n\tname = %s\n\temail = %s\n"
				       "[include]\n\tpath = /etc/gitconfig\n",
				       caller()->name, caller_stand_in_email());

	read_global(&reading);
	return pool_format("%s%s", text, config_for_any_repository(reading.settings));
}

/* As the system's file, it yields to every other, and `git config --global` still works. */
static void provide_git_config(const struct policy *policy, struct layout *layout, strings withheld,
			       strings *environment)
{
	mount_plan_add(
		&layout->plan,
		(struct mount_step){ MOUNT_TEXT, INNER_GIT_CONFIG,
				     .text = pool_format("%s%s", git_identity_config(withheld),
							 secret_plan_git_config(policy)),
				     .why = "your name and settings, for git" });
	environment_set(environment, "GIT_CONFIG_SYSTEM=" INNER_GIT_CONFIG);
}

/*
 * Distributions build PostgreSQL and its clients to meet there. On the host's root it is a link,
 * which costs a launch less than a mount, and gives way to --socket.
 */
static void provide_postgres_folder(const struct image *image, struct layout *layout)
{
	const struct mount_step *top = mount_plan_top(&layout->plan, POSTGRES_SOCKETS);

	if (!image && (file_exists(AT_FDCWD, POSTGRES_SOCKETS) ||
		       file_exists(AT_FDCWD, "/usr/lib/postgresql"))) {
		layout_alias(layout, "/var/run", "/run");
		/* For when that link has given way to a grant. */
		layout_alias(layout, "/var" POSTGRES_SOCKETS, POSTGRES_SOCKETS);
		mount_plan_add(&layout->plan,
			       (struct mount_step){
				       MOUNT_LINK, POSTGRES_SOCKETS, .text = "/tmp",
				       .optional = true,
				       .change = "--socket PATH shares a socket of the host's" });
	} else if (image && top->kind == MOUNT_IMAGE && !top->writable &&
		   image_has_folder(image->root, POSTGRES_SOCKETS) &&
		   text_same(image_follow(image->root, POSTGRES_SOCKETS, (strings){ 0 }),
			     POSTGRES_SOCKETS)) {
		mount_plan_add(&layout->plan,
			       (struct mount_step){ MOUNT_SCRATCH, POSTGRES_SOCKETS,
						    .writable = true, .mode = 01777 });
	}
}

static void set_all(strings *environment, strings variables)
{
	FOR_EACH (variable, variables)
		environment_set(environment, *variable);
}

int tools_plan(const struct plan_request *request, struct layout *layout, strings withheld,
	       strings *environment, struct error *err)
{
	const char *top = workspace_top(request->workspace);

	if (!request->image) {
		venv_make_place(request, layout, withheld, environment);
		set_all(environment,
			toolchains_provide(layout, top ?: caller()->directory, withheld));
	}
	provide_git_config(request->policy, layout, withheld, environment);
	FOR_EACH (cache, request->policy->caches) {
		if (share_cache(request, cache, layout, err) < 0)
			return fail_within(err, "--cache %s", cache->name);
		set_variables(cache, layout->home, environment);
	}
	if (!request->image) {
		set_all(environment, toolchains_provide_browsers(layout, withheld));
		pnpm_provide_store(request, layout, withheld, environment);
	}
	provide_postgres_folder(request->image, layout);
	/* It forgives a real chown its EPERM, but not the EINVAL for an id that is not mapped. */
	environment_set(environment, "FAKEROOTDONTTRYCHOWN=1");
	return 0;
}
