#include "seccomp/callers_path.h"

#include "base/path.h"
#include "base/text.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/uio.h>

static int read_path(pid_t caller, uint64_t address, char path[PATH_MAX])
{
	const struct iovec here = { path, PATH_MAX };
	/* In two pieces, as the page after the path's may be missing. */
	size_t first = PATH_MAX - address % PATH_MAX;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address in another process. */
	char *start = (char *)(uintptr_t)address;
	const struct iovec there[] = { { start, first }, { start + first, PATH_MAX - first } };
	ssize_t got = process_vm_readv(caller, &here, 1, there, COUNT(there), 0);

	TRY(got);
	errno = path[0] ? ENAMETOOLONG : ENOENT;
	return path[0] && memchr(path, '\0', (size_t)got) ? 0 : -1;
}

/* The usual paths that depend on who asks, and where each is in the caller's folder of /proc. */
static const struct {
	const char *start;
	const char *own;
} aliases[] = {
	{ "/proc/self", "" },	   { "/proc/thread-self", "" }, { "/dev/fd", "/fd" },
	{ "/dev/stdin", "/fd/0" }, { "/dev/stdout", "/fd/1" },	{ "/dev/stderr", "/fd/2" },
};

static void translate(pid_t caller, int folder, const char *path, struct callers_path *name)
{
	for (size_t i = 0; i < COUNT(aliases); i++) {
		const char *rest = path_below(path, aliases[i].start);

		if (rest) {
			snprintf(name->text, sizeof name->text, "/proc/%d%s%s", caller,
				 aliases[i].own, rest);
			return;
		}
	}
	if (path[0] == '/')
		snprintf(name->text, sizeof name->text, "/proc/%d/root%s", caller, path);
	else if (folder == AT_FDCWD)
		snprintf(name->text, sizeof name->text, "/proc/%d/cwd/%s", caller, path);
	else
		snprintf(name->text, sizeof name->text, "/proc/%d/fd/%d/%s", caller, folder, path);
}

int callers_path_read(pid_t caller, int folder, uint64_t address, struct callers_path *name)
{
	char path[PATH_MAX] = "";

	TRY(read_path(caller, address, path));
	translate(caller, folder, path, name);
	return 0;
}
