#include "launcher/plan.h"

#include "core/path.h"
#include "core/text.h"
#include "launcher/environment.h"
#include "mounts/certificates.h"
#include "mounts/etc.h"
#include "mounts/layout.h"
#include "mounts/sockets.h"
#include "mounts/toolchains.h"
#include "probes/own.h"

#include <sys/stat.h>
#include <unistd.h>

const char *workspace_top(struct workspace workspace)
{
	return workspace.worktree ? workspace.worktree->source.top : workspace.in_place->top;
}

static int share(struct layout *layout, const char *source, const char *target, bool writable,
		 struct error *err)
{
	return layout_share(
		layout,
		(struct mount_step){ .target = target, .source = source, .writable = writable },
		err);
}

static int share_objects(struct layout *layout, const struct worktree *worktree, struct error *err)
{
	FOR_EACH (store, worktree->stores) {
		const char *alternates = path_join(*store, "info/alternates");

		/*
		 * From the repository's owner, whoever owns the store: its alternates file chose
		 * it.
		 */
		TRY(layout_share(layout,
				 (struct mount_step){
					 .target = pool_format(INNER_OBJECTS "/%td",
							       store - worktree->stores.items),
					 .source = *store,
					 .idmapped = true,
					 .owner = worktree->source.owner,
				 },
				 err));
		/* It names host paths, which git inside would complain of with every command. */
		if (access(alternates, F_OK) == 0)
			mount_plan_hide(&layout->plan, alternates, true);
	}
	return 0;
}

static int share_worktree(struct layout *layout, const struct worktree *worktree, const char *top,
			  struct error *err)
{
	const char *checkout = path_join(worktree->folder, "worktree");

	TRY(layout_share(
		layout,
		(struct mount_step){
			.target = top, .source = checkout, .writable = true, .is_worktree = true },
		err));
	TRY(share(layout, path_join(worktree->folder, "git"), INNER_GIT, true, err));
	mount_plan_guard(&layout->plan, path_join(checkout, ".git"));
	return share_objects(layout, worktree, err);
}

static int share_in_place(struct layout *layout, const struct in_place *place, struct error *err)
{
	if (place->outer_git_dir)
		TRY(share(layout, place->outer_git_dir, place->outer_git_dir, false, err));
	return share(layout, place->top, place->top, true, err);
}

strings workspace_git_paths(struct workspace workspace)
{
	strings folders = { 0 };

	if (workspace.worktree) {
		APPEND(folders, workspace.worktree->source.common_dir);
		strings_extend(&folders, workspace.worktree->stores.items);
		if (!text_equal(workspace.worktree->source.top, workspace.worktree->source.git_dir))
			APPEND(folders, path_join(workspace.worktree->source.top, ".git"));
	} else {
		folders = workspace.in_place->git_paths;
	}
	return folders;
}

static int check_grant(const struct grant *grant, const struct plan_request *request,
		       struct error *err)
{
	const char *top = workspace_top(request->workspace);
	strings guarded = workspace_git_paths(request->workspace);

	if (path_within(grant->source, request->state->path))
		return fail(err,
			    "it is in the state folder, which no task may see; copy it elsewhere");
	if (path_within(grant->target, "/proc") || path_within(grant->target, INNER_RUNTIME) ||
	    path_within(INNER_RUNTIME, grant->target))
		return fail(
			err,
			"cordon itself needs %s inside; share a part of it, or name another DEST",
			grant->target);
	/* An earlier task could have put that link there, to be given what it leads to. */
	if (path_beneath(grant->spelled, top) && !path_within(grant->source, top))
		return fail(err,
			    "a link in the workspace leads it out to %s; name that path if you "
			    "mean it",
			    grant->source);
	if (text_equal(grant->target, top) && request->workspace.worktree)
		return fail(err,
			    "it would cover the task's worktree; use --in-place, or name a DEST");
	FOR_EACH (folder, guarded)
		if (grant->writable && path_within(grant->source, *folder))
			return fail(err,
				    "the repository's git directory is never writable; use --ro");
	return 0;
}

static int share_grants(struct layout *layout, const struct plan_request *request,
			struct error *err)
{
	FOR_EACH (grant, request->policy->grants) {
		if (check_grant(grant, request, err) < 0)
			return fail_within(err, "--%s '%s'", grant->writable ? "rw" : "ro",
					   grant->spelled);
		TRY(share(layout, grant->source, grant->target, grant->writable, err));
		if (!grant->moved)
			layout_alias(layout, grant->spelled, grant->target);
	}
	return 0;
}

/* A path in the source's checkout stands for the same path in the task's worktree. */
static void hide_in_worktree(struct layout *layout, const struct worktree *worktree, strings hidden)
{
	FOR_EACH (path, hidden) {
		const char *twin = path_moved(*path, worktree->source.top,
					      path_join(worktree->folder, "worktree"));

		if (twin)
			mount_plan_hide(&layout->plan, twin, true);
	}
}

/* No mount holds a link in place, and without it the next run would find nothing to hide. */
static int check_hiding_links(const struct mount_plan *mounts, strings links, struct error *err)
{
	FOR_EACH (link, links) {
		strings shown = mount_plan_locate(mounts, *link);

		FOR_EACH (place, shown)
			if (mount_plan_may_write(mounts, *place))
				return fail(err,
					    "the policy hides a path by way of the link %s, which "
					    "the task could remove; hide what it leads to",
					    *link);
	}
	return 0;
}

static struct network_plan plan_network(const struct network_policy *policy)
{
	struct network_plan network = { !policy->none, policy->loopback_udp,
					.host_ports = policy->rules.host_ports };

	FOR_EACH (publication, policy->published)
		network.low_ports |= publication->inner_port < IPPORT_RESERVED;
	return network;
}

static int begin(struct plan *plan, struct layout *layout, const char *hosts, struct error *err)
{
	*plan = (struct plan){ .identity = identity_choose() };
	plan->filter = plan->identity.stranger ? FILTER_ROOT_TASK : FILTER_TASK;
	TRY(layout_begin(layout, err));
	etc_add_files(&layout->plan, plan->identity.name, plan->identity.inner, layout->home,
		      hosts);
	plan->environment = environment_bare(layout->home, plan->identity.name);
	return 0;
}

static int enclose(struct layout *layout, strings hidden, strings guarded, struct error *err)
{
	toolchains_share(layout, caller()->search_path, hidden);
	layout_hide(layout, hidden);
	TRY(sockets_cover(&layout->plan, err));
	FOR_EACH (path, guarded)
		mount_plan_guard(&layout->plan, *path);
	return 0;
}

static void finish(struct plan *plan, struct layout *layout)
{
	plan->mounts = layout_finish(layout);

	/* A device can be written through a read-only mount, but not against Landlock. */
	APPEND(plan->landlock.writable, "/dev");
	FOR_EACH (step, plan->mounts.steps) {
		if (step->writable && step->kind != MOUNT_PIN && !path_within(step->target, "/dev"))
			APPEND(plan->landlock.writable, step->target);
		if (step->is_socket)
			APPEND(plan->landlock.sockets, step->target);
	}
}

int plan_task(const struct plan_request *request, struct plan *plan, struct error *err)
{
	const struct worktree *worktree = request->workspace.worktree;
	const char *top = workspace_top(request->workspace);
	strings hidden = { 0 };
	strings guarded = { 0 };
	struct layout layout;

	if (path_within(top, request->state->path))
		return fail(err,
			    "%s is in the state folder, which no task may see; start elsewhere",
			    top);
	TRY(begin(plan, &layout, request->hosts, err));
	layout.only_shown = request->unmade;
	TRY(worktree ? share_worktree(&layout, worktree, top, err)
		     : share_in_place(&layout, request->workspace.in_place, err));
	TRY(share_grants(&layout, request, err));
	/* Not idmapped: anybody may write to it, and root's state may be on any file system. */
	mount_plan_add(&layout.plan,
		       (struct mount_step){ MOUNT_SHARE, INNER_CANARY, request->canary_folder });

	strings_extend(&hidden, request->policy->hidden.items);
	strings_extend(&hidden, request->credentials.items);
	APPEND(hidden, request->state->path);
	if (worktree) {
		hide_in_worktree(&layout, worktree, request->policy->hidden);
		/* A linked worktree does not cover it, and its config may hold credentials. */
		APPEND(hidden, worktree->source.common_dir);
	}
	strings_extend(&guarded, workspace_git_paths(request->workspace).items);
	strings_extend(&guarded, request->policy->layer_files.items);
	TRY(enclose(&layout, hidden, guarded, err));
	TRY(check_hiding_links(&layout.plan, request->policy->hiding_links, err));
	plan->network = plan_network(request->network);
	if (plan->network.proxied)
		environment_add_proxy(&plan->environment);
	environment_complete(&plan->environment, request->run_id, request->policy->variables);
	environment_translate(&plan->environment, certificates_carry(&layout.plan));
	plan->directory =
		worktree && text_equal(top, worktree->source.git_dir) ? top : caller()->directory;
	finish(plan, &layout);
	return 0;
}

int plan_helper(const struct worktree *worktree, const struct state *state, struct plan *plan,
		struct error *err)
{
	strings hidden = { 0 };
	struct layout layout;

	TRY(begin(plan, &layout, "", err));
	TRY(share_worktree(&layout, worktree, INNER_WORK, err));
	TRY(share(&layout, path_join(worktree->folder, "origin"), INNER_ORIGIN, false, err));
	APPEND(hidden, state->path);
	APPEND(plan->environment, "GIT_CONFIG_NOSYSTEM=1");
	APPEND(plan->environment, "LC_ALL=C");
	plan->directory = INNER_WORK;
	TRY(enclose(&layout, hidden, (strings){ 0 }, err));
	finish(plan, &layout);
	return 0;
}
