#include "cli/docker/engines.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"

#include <stdlib.h>
#include <unistd.h>

/* Below the system's runtime folder, or a user's. */
static const char *const usual[] = {
	"docker.sock",	    "containerd/containerd.sock", "podman/podman.sock",
	"cri-dockerd.sock", "buildkit/buildkitd.sock",	  "crio/crio.sock",
};

static const char *const variables[] = { "DOCKER_HOST", "CONTAINER_HOST" };

static const char *usual_name(size_t index)
{
	const char *slash = strrchr(usual[index], '/');

	return slash ? slash + 1 : usual[index];
}

static bool has_usual_name(const char *path)
{
	for (size_t i = 0; i < COUNT(usual); i++)
		if (text_equal(path_name(path), usual_name(i)))
			return true;
	return false;
}

/* As far as it exists. */
static const char *resolved(const char *path)
{
	const char *real = path_resolve(path);

	if (real || text_equal(path, "/"))
		return real ? real : path;
	return path_join(resolved(path_parent(path)), path_name(path));
}

static void add_listening(strings *sockets)
{
	size_t size = 0;
	const char *table = read_file(AT_FDCWD, "/proc/net/unix", MIB(256), &size);
	strings lines = table ? text_split(table, size, '\n') : (strings){ 0 };

	FOR_EACH (line, lines) {
		const char *path = strstr(*line, " /");

		if (path && has_usual_name(path + 1))
			APPEND(*sockets, path + 1);
	}
}

static strings find_sockets(void)
{
	const char *runtime = getenv("XDG_RUNTIME_DIR");
	strings sockets = { 0 };

	for (size_t i = 0; i < COUNT(usual); i++) {
		APPEND(sockets, path_join("/run", usual[i]));
		if (runtime && runtime[0] == '/')
			APPEND(sockets, path_join(runtime, usual[i]));
	}
	for (size_t i = 0; i < COUNT(variables); i++) {
		const char *address = getenv(variables[i]);

		if (address && text_after(address, "unix:///"))
			APPEND(sockets, text_after(address, "unix://"));
	}
	add_listening(&sockets);
	FOR_EACH (socket, sockets)
		*socket = resolved(path_tidy(*socket, "/"));
	return sockets;
}

const char *engine_socket_in(const char *path)
{
	static strings sockets;
	const char *real = resolved(path);

	if (has_usual_name(path) || has_usual_name(real))
		return path;
	if (!sockets.count)
		sockets = find_sockets();
	FOR_EACH (socket, sockets)
		if (path_within(*socket, real))
			return *socket;
	/* An engine in another network namespace is not among those that listen in this one. */
	for (size_t i = 0; i < COUNT(usual); i++)
		if (access(path_join(real, usual_name(i)), F_OK) == 0)
			return path_join(real, usual_name(i));
	return NULL;
}
