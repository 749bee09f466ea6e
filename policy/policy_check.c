/* Settings that are each valid, and cannot stand together. */
#include "policy/policy.h"

#include "base/path.h"
#include "base/text.h"
#include "common/caller.h"

enum { LOG_SIZE_LEAST = 4096 };

static int check_seal(const struct policy *policy, const char *hidden, struct error *err)
{
	const char *reached = caller()->directory && path_within(caller()->directory, hidden)
				      ? caller()->directory
				      : NULL;

	FOR_EACH (exposure, policy->exposures)
		if (!exposure->by_system && path_within(exposure->path, hidden))
			reached = exposure->path;
	if (reached)
		return fail(err, "no task can be given %s: the system's policy hides %s", reached,
			    hidden);
	return 0;
}

static int check_detours(const struct policy *policy, const char *hidden, struct error *err)
{
	FOR_EACH (exposure, policy->exposures)
		if (exposure->link && path_within(exposure->path, hidden) &&
		    !path_within(exposure->link, hidden))
			return fail(
				err,
				"the link %s, which a task could have made, leads to the hidden "
				"%s; name that path if you mean it",
				exposure->link, exposure->path);
	return 0;
}

static int check_target(const struct policy *policy, const struct grant *grant, struct error *err)
{
	for (const struct grant *earlier = policy->grants.items; earlier < grant; earlier++)
		if (text_equal(earlier->target, grant->target) &&
		    (earlier->writable != grant->writable ||
		     (earlier->kind == GRANT_DEVICE) != (grant->kind == GRANT_DEVICE) ||
		     !text_equal(earlier->source, grant->source)))
			return fail(err,
				    "%s is shared twice in different ways; keep one --%s or --%s "
				    "for it",
				    grant->target, grant_option(earlier), grant_option(grant));
	FOR_EACH (mirror, policy->mirrors)
		if (text_equal(mirror->target, grant->target))
			return fail(err, "%s is the DEST of both --mirror and --%s; keep one",
				    grant->target, grant_option(grant));
	FOR_EACH (folder, policy->scratch)
		if (text_equal(*folder, grant->target))
			return fail(err, "%s is the DEST of both --tmpfs and --%s; keep one",
				    grant->target, grant_option(grant));
	return 0;
}

static int check_workspace(const struct policy *policy, struct error *err)
{
	if (policy->resume && (policy->name || policy->from || policy->in_place))
		return fail(err,
			    "a task that is resumed has its name and its worktree already; drop "
			    "--name, --from and --in-place");
	if (policy->in_place && policy->from)
		return fail(err, "--from needs a new worktree, which --in-place does not make; "
				 "drop one of them");
	if (policy->no_workspace &&
	    (policy->in_place || policy->from || policy->resume || policy->mirrors.count))
		return fail(err, "--in-place, --from, --resume and --mirror need a workspace; drop "
				 "them, or --no-workspace");
	return 0;
}

int policy_check(const struct policy *policy, struct error *err)
{
	for (size_t i = 0; i < policy->sealed_hides; i++)
		TRY(check_seal(policy, policy->hidden.items[i], err));
	FOR_EACH (hidden, policy->hidden)
		TRY(check_detours(policy, *hidden, err));
	if (policy->log_size < LOG_SIZE_LEAST)
		return fail(err, "--log-size must be at least 4k");
	TRY(check_workspace(policy, err));
	TRY(image_policy_check(&policy->image, err));
	FOR_EACH (grant, policy->grants)
		TRY(check_target(policy, grant, err));
	TRY(secret_policy_check(policy, err));
	return network_policy_check(&policy->network, err);
}
