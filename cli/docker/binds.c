#include "cli/docker/binds.h"

#include "base/path.h"
#include "base/text.h"
#include "cli/docker/engines.h"
#include "cli/docker/flags.h"
#include "common/caller.h"
#include "common/links.h"

#include <sys/stat.h>

#define DIRECT_WAY "cordon's --rw PATH:DEST shares the folder itself"

static void add_grant(struct docker_request *request, const struct docker_bind *bind)
{
	request_add(request, bind->writable ? "bind" : "ro-bind", bind->source);
	APPEND(request->words, bind->target);
}

static mode_t type_of(const char *path)
{
	struct stat about;

	return stat(path, &about) == 0 ? about.st_mode & S_IFMT : 0;
}

/* `*top` stays NULL unless the folder is part of a checkout's work. */
static int find_checkout(const char *folder, tracking_test *is_tracked, const char **top,
			 struct error *err)
{
	const char *around = checkout_around(folder);

	if (around && path_within(folder, path_join(around, ".git")))
		return fail(err, "a repository's git directory is never writable; add :ro");
	if (!around || type_of(folder) != S_IFDIR)
		return 0;

	int tracked = is_tracked(around, folder, err);

	if (tracked < 0)
		return fail_advising(err, DIRECT_WAY);
	*top = tracked ? around : NULL;
	return 0;
}

static int add_mirror(struct docker_request *request, const char *source, const char *target,
		      const char *top, struct bind_plan *plan, struct error *err)
{
	if (plan->checkout && !text_equal(plan->checkout, top))
		return fail(err,
			    "a task has one worktree, and that is of %s; add :ro, or " DIRECT_WAY,
			    plan->checkout);
	if (strchr(target, ':'))
		return fail(err, "a worktree's destination cannot have a colon");
	plan->checkout = top;
	request_add(request, "mirror", pool_format("%s:%s", source, target));
	return 0;
}

static int plan_missing(struct docker_request *request, const struct docker_bind *bind,
			struct bind_plan *plan, struct error *err)
{
	if (errno != ENOENT)
		return fail_errno(err, "cannot find it");
	if (!bind->creates)
		return fail(err, "it does not exist; make it, or use -v, which does");

	const char *link = path_stray_link(bind->source, caller()->home);

	if (link)
		return fail(err,
			    "it does not exist, and the link %s, which a task could have made, "
			    "leads elsewhere; name the real path if you mean it",
			    link);
	APPEND(plan->missing, bind->source);
	if (bind->writable)
		APPEND(plan->plain, bind->source);
	/* A dry run makes nothing, and cordon shares nothing that is not there. */
	if (!request->dry_run)
		add_grant(request, bind);
	return 0;
}

static int plan_bind(struct docker_request *request, const struct docker_bind *bind,
		     tracking_test *is_tracked, struct bind_plan *plan, struct error *err)
{
	const char *socket = engine_socket_in(bind->source);
	const char *real = path_resolve(bind->source);
	const char *top = NULL;

	if (socket)
		return fail(err,
			    "a container engine's socket (%s) gives the task the host, even "
			    "read-only; start further tasks from outside, and reach a service with "
			    "--host-port",
			    socket);
	if (!real)
		return plan_missing(request, bind, plan, err);
	if (type_of(real) == S_IFCHR || type_of(real) == S_IFBLK)
		return fail(err, "the task could not open a device there; --device PATH shares "
				 "one, and --hide PATH shows a file as empty");

	/* As a grant, a path by way of a stray link is refused; it must not choose the checkout. */
	bool can_be_work = bind->writable && !path_stray_link(bind->source, caller()->home);

	if (can_be_work)
		TRY(find_checkout(real, is_tracked, &top, err));
	if (top)
		return add_mirror(request, real, bind->target, top, plan, err);
	if (can_be_work && type_of(real) == S_IFDIR)
		APPEND(plan->plain, real);
	add_grant(request, bind);
	return 0;
}

int binds_plan(struct docker_request *request, tracking_test *is_tracked, struct bind_plan *plan,
	       struct error *err)
{
	*plan = (struct bind_plan){ 0 };
	FOR_EACH (bind, request->binds)
		if (plan_bind(request, bind, is_tracked, plan, err) < 0)
			return fail_within(err, "cannot mount %s", bind->source);
	if (plan->checkout || request->has_mirror)
		return 0;
	if (request->needs_workspace)
		return fail(err,
			    "--%s is about a git checkout, and none is mounted for writing; add "
			    "one, as in -v \"$PWD:/work\"",
			    request->needs_workspace);
	request_add(request, "no-workspace", NULL);
	return 0;
}
