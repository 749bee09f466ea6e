#include "launcher/host_survey.h"

#include "core/path.h"
#include "core/text.h"
#include "launcher/secret_plan.h"
#include "mounts/credentials.h"

/* Of a linked worktree. It has the ignored files, such as .env, that the worktree lacks. */
static const char *main_checkout(struct workspace workspace)
{
	const char *common_dir = workspace.worktree   ? workspace.worktree->source.common_dir
				 : workspace.in_place ? workspace.in_place->common_dir
						      : NULL;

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

	strings users = survey->secret.homes;

	UNSHARE(users);
	if (sources.workspace)
		APPEND(users, sources.workspace);
	survey->installed = installed_software(users);
	return 0;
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
	return take(sources, survey, err);
}

int host_survey_take_bare(const struct state *state, const char *checkout,
			  struct host_survey *survey, struct error *err)
{
	return take((struct secret_sources){ .stores = credential_stores(),
					     .state = state_whole(state),
					     .workspace = checkout },
		    survey, err);
}
