#include "policy/plan/host_survey.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/plan/credentials.h"
#include "policy/plan/secret_plan.h"

/* Of a linked worktree. It has the ignored files, such as .env, that the worktree lacks. */
static const char *main_checkout(struct workspace workspace)
{
	const char *common_dir = workspace_common_dir(workspace);

	if (!common_dir || !text_equal(path_name(common_dir), ".git") ||
	    workspace_holds(workspace, common_dir))
		return NULL;
	return path_parent(common_dir);
}

static int take(struct secret_sources sources, struct host_survey *survey, struct error *err)
{
	*survey = (struct host_survey){ 0 };
	TRY(mount_table_read(&survey->mounts, err));
	survey->secret = secret_places_find(survey->mounts, sources);
	return 0;
}

/* Each package is a share of its own, and as the deeper would win over --hide /opt. */
static installed_places find_installed(const struct policy *policy, const char *workspace,
				       const struct host_survey *survey)
{
	installed_places kept = { 0 };
	strings claimed = { 0 };
	strings users = { 0 };

	strings_extend(&users, survey->secret.homes.items);
	strings_extend(&users, (const char *[]){ workspace, NULL });

	installed_places all = installed_software(users);

	strings_extend(&claimed, survey->secret.secrets.items);
	strings_extend(&claimed, survey->secret.state.items);
	strings_extend(&claimed, survey->secret.homes.items);
	strings_extend(&claimed, policy->scratch.items);
	FOR_EACH (grant, policy->grants)
		APPEND(claimed, grant->target);
	FOR_EACH (mirror, policy->mirrors)
		APPEND(claimed, mirror->target);
	FOR_EACH (place, all)
		if (!path_within_any(place->first, claimed))
			APPEND(kept, *place);
	return kept;
}

int host_survey_take(const struct policy *policy, const struct state *state,
		     struct workspace workspace, bool only_shown, struct host_survey *survey,
		     struct error *err)
{
	struct secret_sources sources = { .stores = credential_stores(),
					  .hidden = policy->hidden,
					  .state = state_whole(state),
					  .workspace = workspace_top(workspace),
					  .main_checkout = main_checkout(workspace) };

	strings_extend(&sources.stores, secret_plan_stores(policy, workspace, only_shown).items);
	TRY(take(sources, survey, err));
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
		TRY(take((struct secret_sources){ .stores = credential_stores(),
						  .state = state_whole(state),
						  .workspace = top },
			 &last, err));
	}
	surveyed = order->kind == GIT_JOB_PACK ? NULL : top;
	*survey = last;
	return 0;
}
