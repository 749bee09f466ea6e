#include "policy/plan/host_survey.h"

#include "base/look.h"
#include "base/path.h"
#include "base/text.h"
#include "common/caller.h"
#include "policy/grants.h"
#include "policy/plan/credentials.h"
#include "policy/plan/other_names.h"
#include "policy/plan/parts.h"

#include <fcntl.h>
#include <sys/stat.h>

#define USUAL_WINDOWS_HOMES "/mnt/c/Users"

struct secret_sources {
	strings stores;
	strings hidden;
	const char *state;
	const char *workspace;	   /* NULL for none */
	const char *main_checkout; /* likewise */
};

static void add_home(strings *homes, mount_table table, const char *spelled, const char *workspace)
{
	const char *home = spelled ? path_resolve(spelled) : NULL;
	struct statx about;

	if (!home || text_equal(home, "/") ||
	    look_without_waiting(AT_FDCWD, home, STATX_TYPE, &about) < 0 ||
	    !S_ISDIR(about.stx_mode))
		return;
	APPEND(*homes, home);
	strings_extend(homes, other_names(table, home).items);
	/* Whoever mounted ~/nix on /nix, or data in the checkout, meant it to be used. */
	FOR_EACH (part, other_names_of_parts(table, home))
		if (!is_in_a_system_folder(*part) && !(workspace && path_within(*part, workspace)))
			APPEND(*homes, *part);
}

/* WSL mounts each Windows drive, and its homes have keys and browser profiles too. */
static void add_windows_homes(strings *homes, mount_table table)
{
	const struct mount_entry *holder = mount_table_holder(table, USUAL_WINDOWS_HOMES);

	if (holder && !mount_may_stall(holder))
		add_home(homes, table, USUAL_WINDOWS_HOMES, NULL);
	FOR_EACH (entry, table)
		if (mount_is_windows_drive(entry))
			add_home(homes, table, path_join(entry->point, "Users"), NULL);
}

static int take(struct secret_sources sources, struct host_survey *survey, struct error *err)
{
	const char *const homes[] = { "/home", "/root", caller()->home, caller()->account_home,
				      sources.main_checkout };
	struct secret_places *secret = &survey->secret;

	*survey = (struct host_survey){ 0 };
	TRY(mount_table_read(&survey->mounts, err));
	secret->secrets = with_other_names(survey->mounts, sources.stores);
	strings_extend(&secret->secrets, with_other_names(survey->mounts, sources.hidden).items);
	secret->state = with_other_names(survey->mounts, (strings){ &sources.state, 1 });
	for (size_t i = 0; i < COUNT(homes); i++)
		add_home(&secret->homes, survey->mounts, homes[i], sources.workspace);
	add_windows_homes(&secret->homes, survey->mounts);
	strings_sort_unique(&secret->homes);
	return 0;
}

/* Of a linked worktree. It has the ignored files, such as .env, that the worktree lacks. */
static const char *main_checkout(struct workspace workspace)
{
	const char *common_dir = workspace_common_dir(workspace);

	if (!common_dir || !text_equal(path_name(common_dir), ".git") ||
	    workspace_holds(workspace, common_dir))
		return NULL;
	return path_parent(common_dir);
}

/* Each package is a share of its own, and as the deeper would win over --hide /opt. */
static installed_places find_installed(const struct policy *policy, const char *workspace,
				       const struct host_survey *survey)
{
	installed_places kept = { 0 };
	const struct secret_places *secret = &survey->secret;
	strings claimed = CONCAT(secret->secrets.items, secret->state.items, secret->homes.items,
				 policy->scratch.items);

	FOR_EACH (grant, policy->grants)
		APPEND(claimed, grant->target);
	FOR_EACH (mirror, policy->mirrors)
		APPEND(claimed, mirror->target);
	FOR_EACH (place, installed_software(CONCAT(secret->homes.items, ARGUMENTS(workspace))))
		if (!path_within_any(place->first, claimed))
			APPEND(kept, *place);
	return kept;
}

int host_survey_take(const struct policy *policy, const struct state *state,
		     struct workspace workspace, bool only_shown, struct host_survey *survey,
		     struct error *err)
{
	strings shut = { 0 };
	struct secret_sources sources = { .stores = credential_stores(&shut),
					  .hidden = policy->hidden,
					  .state = state_whole(state),
					  .workspace = workspace_top(workspace),
					  .main_checkout = main_checkout(workspace) };

	strings_extend(&sources.stores, secret_plan_stores(policy, workspace, only_shown).items);
	TRY(take(sources, survey, err));
	survey->shut = with_other_names(survey->mounts, shut);
	if (policy->strict_read != TRISTATE_NO && !policy->image.reference)
		survey->installed = find_installed(policy, sources.workspace, survey);
	return 0;
}

int host_survey_take_bare(const struct state *state, const struct git_order *order,
			  struct host_survey *survey, struct error *err)
{
	/* The checkouts of one launch follow each other at once. A save can be days later. */
	static const char *surveyed;
	static struct host_survey last;
	const struct repository *source = &order->worktree->source;
	const char *top = source->superproject ? source->superproject : source->top;

	if (order->kind == GIT_JOB_PACK || !surveyed || !text_equal(surveyed, top)) {
		surveyed = NULL;
		TRY(take((struct secret_sources){ .stores = credential_stores(&(strings){ 0 }),
						  .state = state_whole(state),
						  .workspace = top },
			 &last, err));
	}
	surveyed = order->kind == GIT_JOB_PACK ? NULL : top;
	*survey = last;
	return 0;
}
