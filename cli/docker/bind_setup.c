/* What is done on the host for a container's binds, before its launch. */
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "cli/docker/docker.h"
#include "common/caller.h"
#include "policy/parser.h"
#include "worktree/in_place/in_place.h"

#include <sys/stat.h>

/* Beside --from and --resume. Those of a policy file do not count, as it serves every run. */
#define WORKTREE_FLAGS "dirty copy setup setup-key snapshot mirror"

/* From within it there is no need to move, and a cordon.ini of that folder still counts. */
static int enter_checkout(const char *top, struct error *err)
{
	const char *around = caller()->directory ? checkout_around(caller()->directory) : NULL;

	if (around && text_equal(around, top) &&
	    !path_within(caller()->directory, path_join(top, ".git")))
		return 0;
	return caller_move(top) < 0 ? fail_errno(err, "cannot enter %s", top) : 0;
}

int binds_prepare(struct docker_request *request, struct error *err)
{
	struct bind_plan plan;

	say_quietly(request->quiet);
	TRY(binds_plan(request, checkout_tracks, &plan, err));
	FOR_EACH (folder, plan.missing)
		if (request->dry_run)
			say("%s would be made and mounted, which the plan does not show", *folder);
		else if (make_folders(*folder, 0755) < 0)
			return fail_errno(err, "cannot make %s, to mount it", *folder);
	return plan.checkout ? enter_checkout(plan.checkout, err) : 0;
}

static bool has_worktree_flag(const struct policy_parser *parser)
{
	const struct invocation *asked = &parser->invocation;
	const struct workspace_policy *workspace = &parser->policy.workspace;

	FOR_EACH (name, text_words(WORKTREE_FLAGS)) {
		bool is_off = (text_equal(*name, "dirty") && !workspace->dirty) ||
			      (text_equal(*name, "setup") && !workspace->setup);

		if (options_last(&asked->line, *name) && !is_off)
			return true;
	}
	return asked->from || asked->resume;
}

/* Returns 1 if the grant is the work of the `*checkout`, which it sets, and else 0. */
static int is_mirrored(const struct grant *grant, const char **checkout, struct error *err)
{
	const char *top = grant->guarded && S_ISDIR(file_mode(AT_FDCWD, grant->source, 0))
				  ? checkout_of_user(grant->source)
				  : NULL;

	if (!top || !checkout_tracks(top, grant->source))
		return 0;
	if (*checkout && !text_equal(*checkout, top))
		return fail(err,
			    "cannot mount %s: a task has one worktree, and that is of %s; add :ro, "
			    "or mount the checkouts themselves with --in-place",
			    grant->source, *checkout);
	if (strchr(grant->target, ':'))
		return fail(err, "cannot mount %s: a worktree's destination cannot have a colon",
			    grant->source);
	*checkout = top;
	return 1;
}

static int make_mirrors(struct policy *policy, struct error *err)
{
	struct policy rest = { 0 };
	const char *checkout = NULL;

	FOR_EACH (grant, policy->grants) {
		int mirrored = is_mirrored(grant, &checkout, err);

		TRY(mirrored);
		if (mirrored)
			APPEND(policy->mirrors, (struct grant){ .source = grant->source,
								.target = grant->target,
								.moved = true,
								.writable = true });
		else
			APPEND(rest.grants, *grant);
	}
	policy->grants = rest.grants;
	if (checkout && !policy->in_place)
		say("%s is mounted as a worktree, and changes come home on a branch", checkout);
	return 0;
}

static bool mounts_current_checkout(const struct policy *policy)
{
	const char *top = caller()->directory ? checkout_around(caller()->directory) : NULL;

	FOR_EACH (grant, policy->grants)
		if (grant->guarded && text_same(grant->source, top))
			return true;
	return false;
}

int binds_settle(struct policy_parser *parser, struct error *err)
{
	struct policy *policy = &parser->policy;
	const struct invocation *asked = &parser->invocation;
	bool has_guarded = false;

	FOR_EACH (grant, policy->grants)
		has_guarded |= grant->guarded;
	/* `cordon run --resume` repeats a container's line. */
	if (!asked->container && !(asked->resume && has_guarded && policy->image.reference))
		return 0;
	if (policy->no_workspace) {
		policy->in_place = false;
		return 0;
	}

	bool insists = policy->in_place && options_last(&asked->line, "in-place");
	bool has_flag = has_worktree_flag(parser);

	if (has_flag || policy->mirrors.count || (parser->has_chosen_place && !policy->in_place)) {
		policy->in_place &= insists || !has_flag;
		return make_mirrors(policy, err);
	}
	policy->in_place = mounts_current_checkout(policy);
	policy->no_workspace = !policy->in_place;
	return 0;
}
