/*
 * What each bind becomes: a grant, and a guarded one if it is a writable file or folder. This looks
 * at the host and changes nothing there.
 */
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/docker/docker.h"
#include "common/caller.h"
#include "common/links.h"
#include "common/patterns.h"
#include "policy/plan/sockets.h"
#include "worktree/in_place/in_place.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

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

static void add_grant(struct docker_request *request, const struct docker_bind *bind, bool guarded)
{
	request_add(request,
		    guarded	     ? "guarded-bind"
		    : bind->writable ? "bind"
				     : "ro-bind",
		    bind->source);
	APPEND(request->words, bind->target);
}

/* The workspace is a whole checkout before a part, and then the outer one or the current one. */
static void consider(struct bind_plan *plan, const char *top, bool is_whole)
{
	const char *here = caller()->directory ?: "/";
	bool is_better = !plan->checkout || is_whole > plan->is_whole ||
			 (is_whole == plan->is_whole && !path_within(top, plan->checkout) &&
			  (path_beneath(plan->checkout, top) || path_within(here, top)));

	if (is_better) {
		plan->checkout = top;
		plan->is_whole = is_whole;
	}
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
	plan->guards |= bind->writable;
	/* A dry run makes nothing, and cordon shares nothing that is not there. */
	if (!request->dry_run)
		add_grant(request, bind, bind->writable);
	return 0;
}

static int plan_bind(struct docker_request *request, const struct docker_bind *bind,
		     tracking_test *is_tracked, struct bind_plan *plan, struct error *err)
{
	const char *socket = engine_socket_in(bind->source);
	mode_t mode = file_mode(AT_FDCWD, bind->source, 0);

	if (socket)
		return fail(err,
			    "a container engine's socket (%s) gives the task the host, even "
			    "read-only; start further tasks from outside, and reach a service with "
			    "--host-port",
			    socket);
	if (bind->writable && strcasestr(path_join(path_resolve_start(bind->source), ""), "/.git/"))
		return fail(err, "a repository's git directory is never writable; add :ro");

	const char *real = path_resolve(bind->source);

	if (!real)
		return plan_missing(request, bind, plan, err);
	if (S_ISCHR(mode) || S_ISBLK(mode))
		return fail(err, "the task could not open a device there; --device PATH shares "
				 "one, and --hide PATH shows a file as empty");

	/* As a grant, a path by way of a stray link is refused; it must not choose the checkout. */
	bool can_be_work =
		bind->writable && S_ISDIR(mode) && !path_stray_link(bind->source, caller()->home);
	const char *top = can_be_work ? checkout_of_user(real) : NULL;
	bool guarded = bind->writable && (S_ISDIR(mode) || S_ISREG(mode));

	if (top && is_tracked(top, real))
		consider(plan, top, text_equal(top, real));
	plan->guards |= guarded;
	add_grant(request, bind, guarded);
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
	if (request->needs_workspace &&
	    !(plan->guards && name_matches(request->needs_workspace, "protect unprotect")))
		return fail(err,
			    "--%s is about a git checkout, and none is mounted for writing; add "
			    "one, as in -v \"$PWD:/work\"",
			    request->needs_workspace);
	request_add(request, "no-workspace", NULL);
	return 0;
}
