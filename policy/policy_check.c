/* Settings that are each valid, and cannot stand together. */
#include "policy/handlers.h"

#include "base/path.h"
#include "base/text.h"
#include "common/caller.h"

enum { LOG_SIZE_LEAST = 4096 };

static int check_seal(const struct policy_parser *parser, const char *hidden, struct error *err)
{
	const char *reached = caller()->directory && path_within(caller()->directory, hidden)
				      ? caller()->directory
				      : NULL;

	FOR_EACH (exposure, parser->exposures)
		if (!exposure->by_system && path_within(exposure->path, hidden))
			reached = exposure->path;
	if (reached)
		return fail(err, "no task can be given %s: the system's policy hides %s", reached,
			    hidden);
	return 0;
}

static int check_detours(const struct policy_parser *parser, const char *hidden, struct error *err)
{
	FOR_EACH (exposure, parser->exposures)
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

static int check_workspace(const struct policy *policy, const struct invocation *asked,
			   struct error *err)
{
	if (asked->resume && (asked->name || asked->from || policy->in_place))
		return fail(err,
			    "a task that is resumed has its name and its worktree already; drop "
			    "--name, --from and --in-place");
	if (policy->in_place && asked->from)
		return fail(err, "--from needs a new worktree, which --in-place does not make; "
				 "drop one of them");
	if (policy->no_workspace &&
	    (policy->in_place || asked->from || asked->resume || policy->mirrors.count))
		return fail(err, "--in-place, --from, --resume and --mirror need a workspace; drop "
				 "them, or --no-workspace");
	return 0;
}

/* A policy file serves runs of every kind, so only the command line is held to this. */
static int check_snapshot(const struct policy *policy, const struct invocation *asked,
			  struct error *err)
{
	const char *start = asked->fork ? "a fork" : asked->snapshot ? "--snapshot" : NULL;
	bool has_setup = policy->workspace.setup && options_last(&asked->line, "setup");
	bool has_carried = options_last(&asked->line, "copy") ||
			   (policy->workspace.dirty && options_last(&asked->line, "dirty"));

	if ((start || has_setup) && (policy->in_place || policy->no_workspace))
		return fail(err, "%s needs a worktree; drop --%s", start ?: "--setup",
			    policy->in_place ? "in-place" : "no-workspace");
	if (start && (has_setup || asked->resume || (asked->fork && asked->snapshot)))
		return fail(err, "%s says where the task starts; drop --%s", start,
			    has_setup	    ? "setup"
			    : asked->resume ? "resume"
					    : "snapshot");
	if (start && !asked->from && has_carried)
		return fail(err,
			    "%s has an earlier task's files, and --copy and --dirty are for a "
			    "checkout; drop them, or give --from HEAD",
			    start);
	return 0;
}

static int check_image(const struct image_policy *image, const char *entrypoint, struct error *err)
{
	if (!image->reference && image->writable)
		return fail(err, "--writable-root needs --image; --rw shares a folder of the host");
	if (!image->reference && entrypoint)
		return fail(err, "--entrypoint needs --image; without one, just name the command");
	return 0;
}

static int check_ports(const struct network_policy *network, struct error *err)
{
	FOR_EACH (publication, network->published)
		if (ports_contain(network->rules.host_ports, publication->inner_port))
			return fail(err,
				    "port %u inside cannot be both published and a --host-port; "
				    "drop one of them",
				    publication->inner_port);
	return 0;
}

int policy_check_places(const struct policy *policy, struct error *err)
{
	FOR_EACH (grant, policy->grants)
		TRY(check_target(policy, grant, err));
	return 0;
}

int policy_check(struct policy_parser *parser, struct error *err)
{
	const struct policy *policy = &parser->policy;

	for (size_t i = 0; i < parser->sealed_hides; i++)
		TRY(check_seal(parser, policy->hidden.items[i], err));
	FOR_EACH (hidden, policy->hidden)
		TRY(check_detours(parser, *hidden, err));
	if (parser->invocation.log_size < LOG_SIZE_LEAST)
		return fail(err, "--log-size must be at least 4k");
	TRY(check_workspace(policy, &parser->invocation, err));
	TRY(check_snapshot(policy, &parser->invocation, err));
	TRY(check_image(&policy->image, parser->invocation.entrypoint, err));
	TRY(policy_check_places(policy, err));
	TRY(profile_keys_settle(parser, err));
	TRY(secret_policy_check(parser, err));
	return check_ports(&policy->network, err);
}
