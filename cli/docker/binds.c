/*
 * What each bind becomes. A writable one of a git checkout, or of a folder that git tracks, shows
 * the task's own worktree; any other is an ordinary grant. This looks at the host and changes
 * nothing there.
 */
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/docker/docker.h"
#include "common/caller.h"
#include "common/links.h"
#include "policy/plan/sockets.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define DIRECT_WAY "cordon's --rw PATH:DEST shares the folder itself"

/* Below the system's runtime folder, or a user's. Whoever can connect to one has the host. */
static const char *const engine_sockets[] = {
	"docker.sock",	    "containerd/containerd.sock", "podman/podman.sock",
	"cri-dockerd.sock", "buildkit/buildkitd.sock",	  "crio/crio.sock",
};

static bool has_engines_name(const char *path)
{
	for (size_t i = 0; i < COUNT(engine_sockets); i++)
		if (text_equal(path_name(path), path_name(engine_sockets[i])))
			return true;
	return false;
}

static strings find_engine_sockets(void)
{
	const char *runtime = getenv("XDG_RUNTIME_DIR");
	strings sockets = { 0 };
	strings bound = { 0 };

	for (size_t i = 0; i < COUNT(engine_sockets); i++) {
		APPEND(sockets, path_join("/run", engine_sockets[i]));
		if (runtime && runtime[0] == '/')
			APPEND(sockets, path_join(runtime, engine_sockets[i]));
	}
	FOR_EACH (name, text_words("DOCKER_HOST CONTAINER_HOST")) {
		const char *address = getenv(*name);

		if (address && text_after(address, "unix:///"))
			APPEND(sockets, text_after(address, "unix://"));
	}
	sockets_list(&bound);
	FOR_EACH (socket, bound)
		if (has_engines_name(*socket))
			APPEND(sockets, *socket);
	FOR_EACH (socket, sockets)
		*socket = path_resolve_start(path_tidy(*socket, "/"));
	return sockets;
}

/* The socket that `path` is, or holds, or will hold once its engine runs; or NULL. */
static const char *engine_socket_in(const char *path)
{
	static strings sockets;
	const char *real = path_resolve_start(path);

	if (has_engines_name(path) || has_engines_name(real))
		return path;
	if (!sockets.count)
		sockets = find_engine_sockets();
	FOR_EACH (socket, sockets)
		if (path_within(*socket, real))
			return *socket;
	/* An engine in another network namespace is not among those that listen in this one. */
	for (size_t i = 0; i < COUNT(engine_sockets); i++) {
		const char *socket = path_join(real, path_name(engine_sockets[i]));

		if (access(socket, F_OK) == 0)
			return socket;
	}
	return NULL;
}

static void add_grant(struct docker_request *request, const struct docker_bind *bind)
{
	request_add(request, bind->writable ? "bind" : "ro-bind", bind->source);
	APPEND(request->words, bind->target);
}

/* `*top` stays NULL unless the folder is part of a checkout's work. */
static int find_checkout(const char *folder, tracking_test *is_tracked, const char **top,
			 struct error *err)
{
	const char *around = checkout_around(folder);

	if (around && path_within(folder, path_join(around, ".git")))
		return fail(err, "a repository's git directory is never writable; add :ro");
	if (!around || !S_ISDIR(file_mode(AT_FDCWD, folder, 0)))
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
	mode_t mode = file_mode(AT_FDCWD, bind->source, 0);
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
	if (S_ISCHR(mode) || S_ISBLK(mode))
		return fail(err, "the task could not open a device there; --device PATH shares "
				 "one, and --hide PATH shows a file as empty");

	/* As a grant, a path by way of a stray link is refused; it must not choose the checkout. */
	bool can_be_work = bind->writable && !path_stray_link(bind->source, caller()->home);

	if (can_be_work)
		TRY(find_checkout(real, is_tracked, &top, err));
	if (top)
		return add_mirror(request, real, bind->target, top, plan, err);
	if (can_be_work && S_ISDIR(mode))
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
