/* The mounts that the user asks for by name. Each is refused if it would get round a wall. */
#include "policy/plan/parts.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/plan/other_names.h"

#include <sys/stat.h>

static int check_destination(const char *target, struct error *err)
{
	if (path_within(target, "/proc") || path_within(target, INNER_RUNTIME) ||
	    path_within(INNER_RUNTIME, target))
		return fail(
			err,
			"cordon itself needs %s inside; share a part of it, or name another DEST",
			target);
	return 0;
}

static int check_grant(const struct grant *grant, const struct plan_request *request,
		       strings guarded, struct error *err)
{
	const char *top = workspace_top(request->workspace);

	if (!grant->volume && path_within_any(grant->source, request->host->secret.state))
		return fail(err,
			    "it is in the state folder, which no task may see; copy it elsewhere");
	TRY(check_destination(grant->target, err));
	/* An earlier task could have put that link there, to be given what it leads to. */
	if (top && !grant->volume && path_beneath(grant->spelled, top) &&
	    !path_within(grant->source, top))
		return fail(err,
			    "a link in the workspace leads it out to %s; name that path if you "
			    "mean it",
			    grant->source);
	if (top && request->workspace.worktree && text_equal(grant->target, top))
		return fail(err,
			    "it would cover the task's worktree; use --in-place, or name a DEST");
	FOR_EACH (folder, guarded)
		if (grant->writable && path_within(grant->source, *folder))
			return fail(err,
				    "the repository's git directory is never writable; use --ro");
	return 0;
}

int grants_share(struct layout *layout, const struct plan_request *request, struct error *err)
{
	if (!request->policy->grants.count)
		return 0;

	strings guarded =
		with_other_names(request->host->mounts, workspace_git_paths(request->workspace));

	FOR_EACH (grant, request->policy->grants) {
		const struct mount_step step = {
			grant->kind == GRANT_DEVICE ? MOUNT_DEVICE : MOUNT_SHARE, grant->target,
			grant->source, .writable = grant->writable, .device = grant->device,
			/* As with a cache, only tasks write there, so it is not searched. */
			.why = grant->volume ? "a volume, kept in the state folder" : NULL
		};

		if (check_grant(grant, request, guarded, err) < 0)
			return fail_within(err, "--%s '%s'", grant_option(grant), grant->spelled);
		if (step.kind == MOUNT_SHARE)
			TRY(layout_share(layout, step, err));
		else
			mount_plan_add(&layout->plan, step);
		if (!grant->moved)
			layout_alias(layout, grant->spelled, grant->target);
	}
	return 0;
}

int grants_add_scratch(struct layout *layout, const struct plan_request *request, struct error *err)
{
	const char *top = workspace_inner_top(request->workspace);
	const struct scratch_terms *terms = request->policy->scratch_terms.items;

	FOR_EACH (folder, request->policy->scratch) {
		if (path_within(*folder, "/proc") || path_within(*folder, "/sys") ||
		    path_within(*folder, INNER_RUNTIME) ||
		    (path_within(*folder, "/dev") && !path_within(*folder, "/dev/shm")))
			return fail(err,
				    "--tmpfs '%s': the task has its own of that; drop the option",
				    *folder);
		if (top && text_equal(*folder, top))
			return fail(err,
				    "--tmpfs '%s': it would cover the workspace; name another DEST",
				    *folder);
		layout_scratch(layout, *folder, *terms++);
	}
	return 0;
}

static int add_mirror(const struct mount_plan *mounts, const struct grant *mirror, const char *top,
		      struct mount_plan *twins, struct error *err)
{
	const struct mount_step *shown = mount_plan_top(mounts, mirror->source);
	struct stat about;

	if (!path_within(mirror->source, top))
		return fail(err, "it is not in the workspace, %s; --rw shares other folders", top);
	if (stat(mirror->source, &about) == 0 && !S_ISDIR(about.st_mode))
		return fail(err, "it is a file; mirror its folder");
	if (text_equal(mirror->target, mirror->source))
		return 0;
	TRY(check_destination(mirror->target, err));
	if (path_within(mirror->target, top) || path_within(mirror->target, "/dev") ||
	    path_within(mirror->target, "/sys"))
		return fail(err, "DEST cannot be in the workspace, /dev or /sys; name another");
	if (!shown || !text_equal(shown->target, top) ||
	    !mount_plan_mirror(mounts, mirror->source, mirror->target, twins))
		return fail(err, "it is hidden, guarded or covered; name a folder above it");
	return 0;
}

static bool names_a_place_in(const struct policy *policy, const char *top)
{
	strings targets = CONCAT(policy->scratch.items, ARGUMENTS(policy->directory),
				 grants_targets(policy).items);

	return strings_where(targets, path_within, top).count > 0;
}

int grants_add_mirrors(struct mount_plan *mounts, const struct plan_request *request,
		       struct error *err)
{
	const struct policy *policy = request->policy;
	const char *top = workspace_top(request->workspace);
	struct mount_plan twins = { 0 };

	FOR_EACH (mirror, policy->mirrors)
		if (add_mirror(mounts, mirror, top, &twins, err) < 0)
			return fail_within(err, "--mirror '%s:%s'", mirror->source, mirror->target);
	/* Or a container's habitual emptying of /tmp could find the workspace there. */
	if (request->image && policy->mirrors.count && !names_a_place_in(policy, top))
		mount_plan_withdraw(mounts, top);
	FOR_EACH (twin, twins.steps)
		mount_plan_add(mounts, *twin);
	return 0;
}
