#include "policy/plan/plan.h"

#include "base/inner.h"
#include "base/path.h"
#include "base/text.h"
#include "common/fate.h"
#include "policy/plan/certificates.h"
#include "policy/plan/credentials.h"
#include "policy/plan/environment.h"
#include "policy/plan/etc.h"
#include "policy/plan/image_files.h"
#include "policy/plan/image_root.h"
#include "policy/plan/other_names.h"
#include "policy/plan/parts.h"
#include "policy/plan/profile.h"
#include "policy/plan/sockets.h"

/* No mount holds a link in place, so the next run could find nothing to hide, or another policy. */
static int check_trusted_links(const struct mount_plan *mounts, strings links, struct error *err)
{
	FOR_EACH (link, links) {
		FOR_EACH (place, mount_plan_locate(mounts, *link))
			if (mount_plan_may_write(mounts, *place))
				return fail(err,
					    "the policy relies on the link %s, which the task "
					    "could remove; name what it leads to",
					    *link);
	}
	return 0;
}

/* One task could shut the folder above a store, for the next to open it and find no cover. */
static int check_shut_folders(const struct mount_plan *mounts, strings shut, struct error *err)
{
	FOR_EACH (folder, shut)
		if (mount_plan_locate(mounts, *folder).count)
			return fail(err,
				    "%s cannot be entered, so a credential store in it cannot be "
				    "hidden; run: chmod u+x %s",
				    *folder, text_shell_word(*folder));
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

static struct etc begin(struct plan *plan, const char *hostname, const char *hosts)
{
	*plan = (struct plan){ .identity = identity_choose(),
			       .hostname = hostname ? hostname : INNER_HOSTNAME };
	return (struct etc){ plan->identity.name, plan->identity.inner, .hostname = plan->hostname,
			     .hosts = hosts };
}

static void settle_in(struct plan *plan, struct layout *layout, struct etc etc)
{
	etc.home = layout->home;
	plan->identity.name = etc.user;
	plan->identity.inner = etc.id;
	etc_add_files(&layout->plan, &etc);
	plan->environment = environment_bare(layout->home, etc.user);
}

static int begin_on_host(const struct plan_request *request, struct etc etc, struct plan *plan,
			 struct layout *layout, struct error *err)
{
	TRY(account_choose(&request->policy->process, NULL, &etc, err));
	TRY(layout_begin(layout, err));
	if (request->policy->strict_read != TRISTATE_NO)
		layout_narrow(layout, request->host->installed);
	settle_in(plan, layout, etc);
	return 0;
}

static int begin_in_image(const struct plan_request *request, struct etc etc, struct plan *plan,
			  struct layout *layout, struct error *err)
{
	const struct image *image = request->image;
	strings mounted = grants_targets(request->policy);

	etc.passwd = image_read(image->root, "/etc/passwd");
	etc.group = image_read(image->root, "/etc/group");
	TRY(account_choose(&request->policy->process, image->user, &etc, err));

	const char *home = etc.home && image_has_folder(image->root, etc.home)
				   ? image_follow(image->root, etc.home, (strings){ 0 })
				   : NULL;

	TRY(layout_begin_in_image(layout, image->root, request->policy->image.writable, home, err));
	layout_move_home(layout, mounted);
	settle_in(plan, layout, etc);
	layout_make_way(layout, mounted);
	environment_set(&plan->environment, pool_format("HOSTNAME=%s", plan->hostname));
	image_root_variables(image, &plan->environment);
	return 0;
}

static struct limits_plan plan_limits(const struct policy *policy)
{
	const struct ulimit *asked = policy->process.ulimits;
	struct limits_plan limits = { .has_process_cap = policy->limits.processes ||
							 asked[RLIMIT_NPROC].given };

	for (unsigned i = 0; i < RLIM_NLIMITS; i++)
		if (asked[i].given)
			APPEND(limits.of_command,
			       (struct resource_limit){ i, asked[i].values,
							ulimit_text((int)i, asked[i].values) });
	return limits;
}

static int begin_task(const struct plan_request *request, struct plan *plan, struct layout *layout,
		      struct error *err)
{
	const struct policy *policy = request->policy;
	struct etc etc = begin(plan, policy->process.hostname, request->hosts);

	TRY((request->image ? begin_in_image : begin_on_host)(request, etc, plan, layout, err));
	layout_know_host(layout, request->host->mounts, request->host->secret.homes);
	layout->only_shown = request->unmade;
	layout_keep_home(layout, path_join(request->task_folder, TASK_HOME));
	layout_size_shared_memory(layout, (uint64_t)policy->process.shared_memory);
	plan->user_namespaces = policy->user_namespaces;
	plan->limits = plan_limits(policy);
	return profile_compile(&policy->seccomp, &plan->profile, err);
}

static const char *starting_folder(const struct plan_request *request, const char *home)
{
	const struct worktree *worktree = request->workspace.worktree;
	const struct image *image = request->image;
	const char *top = workspace_inner_top(request->workspace);

	if (request->policy->directory)
		return request->policy->directory;
	if (image && image->directory && !text_equal(image->directory, "/"))
		return image->directory;
	/* As Docker would, for a command line that places the workspace itself. */
	if (image && (!top || request->policy->mirrors.count))
		return "/";
	if (!top)
		return home;
	return worktree && text_equal(top, worktree->source.git_dir) ? top : caller()->directory;
}

static void complete_environment(const struct plan_request *request, struct plan *plan,
				 struct mount_plan *mounts)
{
	strings given = request->policy->variables;

	if (plan->network.proxied)
		environment_add_proxy(&plan->environment);
	if (!request->image)
		environment_add_locale(&plan->environment);
	environment_complete(&plan->environment, request->run_id, given);
	environment_translate(&plan->environment, certificates_carry(mounts), given);
	secret_plan_add(request, mounts, &plan->environment);
	agents_plan_path(request->policy, &plan->environment);
}

/* See task/home/credential_watch.h. Once all that is shared beneath the home has been added. */
static void add_credential_scratch(struct mount_plan *plan, const char *home)
{
	const struct mount_step *top = mount_plan_top(plan, home);
	strings in_home = { 0 };

	if (!top || !top->kept)
		return;
	FOR_EACH (step, plan->steps)
		if (path_beneath(step->target, home) && step->kind != MOUNT_HIDE)
			APPEND(in_home, path_parent(step->target));
	/* One with a mount in it, as by --ro ~/.ssh/known_hosts, could never be moved. */
	FOR_EACH (store, credential_stores_in_home()) {
		const char *path = path_join(home, *store);

		if (path_holds_any(path, in_home) && mount_plan_top(plan, path)->kept)
			mount_plan_add(plan,
				       (struct mount_step){
					       MOUNT_SCRATCH, path, .writable = true, .mode = 0700,
					       .why = "a credential store, in memory" });
	}
	mount_plan_add(plan,
		       (struct mount_step){ MOUNT_SCRATCH, INNER_CREDENTIALS, .writable = true,
					    .mode = 0700,
					    .why = "the home's credential stores, in memory" });
}

static strings withheld_by(const struct host_survey *host)
{
	return CONCAT(host->secret.secrets.items, host->secret.state.items);
}

/* Under their own names, workspace_enclose() sees to the git directories. */
static strings guarded_by(const struct plan_request *request)
{
	mount_table table = request->host->mounts;
	strings guarded = with_other_names(table, request->policy->layer_files);

	FOR_EACH (path, workspace_git_paths(request->workspace))
		strings_extend(&guarded, other_names(table, *path).items);
	return guarded;
}

static int enclose(struct layout *layout, const struct host_survey *host, strings guarded,
		   struct error *err)
{
	layout_hide(layout, &host->secret);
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
		if (step->writable && step->kind != MOUNT_PIN && step->kind != MOUNT_FOLDER &&
		    !path_within(step->target, "/dev"))
			APPEND(plan->landlock.writable, step->target);
		if (step->is_socket)
			APPEND(plan->landlock.sockets, step->target);
	}
}

int plan_task(const struct plan_request *request, struct plan *plan, struct search_result *search,
	      struct error *err)
{
	const char *top = workspace_top(request->workspace);
	strings hidden = withheld_by(request->host);
	struct layout layout;

	if (top && path_within_any(top, request->host->secret.state))
		return fail(err,
			    "%s is in the state folder, which no task may see; start elsewhere",
			    top);
	TRY(begin_task(request, plan, &layout, err));
	TRY(workspace_share(&layout, request->workspace, err));
	TRY(grants_share(&layout, request, err));
	TRY(grants_add_scratch(&layout, request, err));
	TRY(workspace_cover_mounted(&layout, request->workspace, err));
	/* Not idmapped: anybody may write to it, and root's state may be on any file system. */
	mount_plan_add(&layout.plan,
		       (struct mount_step){ MOUNT_SHARE, INNER_CANARY,
					    path_join(request->task_folder, CANARY_FOLDER) });
	TRY(tools_plan(request, &layout, hidden, &plan->environment, err));
	TRY(agents_plan(request, &layout, hidden, &plan->environment, err));
	TRY(enclose(&layout, request->host, guarded_by(request), err));
	layout_hide_in_advance(&layout, request->policy->hidden_if_there);
	workspace_enclose(&layout, request->workspace, request->policy);
	TRY(husky_provide(request, &layout, &plan->environment, err));
	TRY(check_shut_folders(&layout.plan, request->host->shut, err));
	TRY(share_search(request, &layout.plan, search, err));
	TRY(grants_add_mirrors(&layout.plan, request, err));
	TRY(check_trusted_links(&layout.plan, request->policy->trusted_links, err));
	plan->network = plan_network(request->network);
	plan->directory = starting_folder(request, layout.home);
	if (request->image)
		image_root_furnish(request->image, plan->directory, plan->identity.inner.uid == 0,
				   &layout.plan);
	else
		ssh_copy_includes(&layout.plan);
	complete_environment(request, plan, &layout.plan);
	terminfo_provide(request->image, &layout.plan, hidden, &plan->environment);
	add_credential_scratch(&layout.plan, layout.home);
	finish(plan, &layout);
	snapshot_layers_add(&plan->mounts, request->workspace.worktree, request->image);
	/* They count against this limit, so there is no call for a lower one. */
	plan->mounts.scratch_bytes = (uint64_t)request->policy->limits.memory;
	if (request->policy->image.writable)
		plan->mounts.changes = image_root_changes(request->task_folder);
	return 0;
}

static bool leads_into(const struct mount_plan *mounts, const char *place, const char *folder)
{
	const struct mount_step *around = mount_plan_top(mounts, path_parent(place));

	return around && around->source && path_within(around->source, folder);
}

bool plan_reaches_into(const struct plan *plan, const char *folder)
{
	FOR_EACH (step, plan->mounts.steps)
		if (leads_into(&plan->mounts, step->target, folder))
			return true;
	return leads_into(&plan->mounts, plan->directory, folder);
}

int plan_git_job(const struct git_order *order, const struct state *state, struct plan *plan,
		 struct error *err)
{
	struct host_survey host;
	struct layout layout;
	struct policy like_task = { 0 };
	/* A filter can run the task's code, which must see no more here than it did there. */
	bool has_filters = filters_run_in_job(order->worktree, &like_task.hidden);
	const char *top = order->worktree->source.top;

	TRY(has_filters ? host_survey_take(&like_task, state,
					   (struct workspace){ .worktree = order->worktree }, true,
					   &host, err)
			: host_survey_take_bare(state, order, &host, err));

	strings hidden = withheld_by(&host);

	TRY(layout_begin(&layout, err));
	if (has_filters)
		layout_narrow(&layout, host.installed);
	layout_know_host(&layout, host.mounts, host.secret.homes);
	settle_in(plan, &layout, begin(plan, NULL, ""));
	TRY(workspace_share_with_git_job(&layout, order, err));
	APPEND(plan->environment, "GIT_CONFIG_NOSYSTEM=1");
	APPEND(plan->environment, "LC_ALL=C");
	plan->directory = INNER_WORK;
	if (has_filters)
		toolchains_provide(&layout, top, hidden);
	else
		toolchains_share(&layout, caller()->search_path, hidden);
	TRY(enclose(&layout, &host, (strings){ 0 }, err));
	finish(plan, &layout);
	/* An overlay that is mounted already shows its files as those of its task's uid. */
	if (order->overlay && plan->identity.is_unmapped)
		plan->identity.host = order->task;
	if (order->kind != GIT_JOB_LOOK)
		snapshot_layers_add(&plan->mounts, order->worktree, NULL);
	/* Or its end would wait for all that is being written to that disk. A checkout never has.
	 */
	plan->mounts.is_volatile = true;
	return 0;
}

int plan_driver(const struct driver_request *request, struct plan *plan, struct error *err)
{
	const struct policy policy = policy_defaults();
	struct host_survey host;
	struct layout layout;
	struct state state;

	TRY(state_open(&state, err));
	TRY(host_survey_take(&policy, &state, (struct workspace){ 0 }, true, &host, err));
	TRY(layout_begin(&layout, err));
	layout_narrow(&layout, host.installed);
	layout_know_host(&layout, host.mounts, host.secret.homes);
	settle_in(plan, &layout, begin(plan, NULL, ""));
	FOR_EACH (step, request->shares)
		TRY(layout_share(&layout, *step, err));
	toolchains_share(&layout, request->search_path, withheld_by(&host));
	FOR_EACH (step, request->programs)
		if (!mount_plan_locate(&layout.plan, step->source).count ||
		    path_within_any(step->source, layout.private))
			TRY(layout_share(&layout, *step, err));
	plan->directory = request->top;
	TRY(enclose(&layout, &host, (strings){ 0 }, err));
	finish(plan, &layout);
	return 0;
}
