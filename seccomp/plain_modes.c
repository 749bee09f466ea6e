#include "seccomp/plain_modes.h"

#include "base/path.h"
#include "base/text.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#define PLAIN_BITS (S_ISVTX | ACCESSPERMS)

/* No pool here, as a task can ask without end. */
struct name {
	char text[PATH_MAX + 64];
};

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

/* What the caller means by a path from one of its folders, as init has to write it. */
static void translate(pid_t caller, int folder, const char *path, struct name *name)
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
		snprintf(name->text, sizeof name->text, "/proc/%d/fd/%d%s%s", caller, folder,
			 path[0] ? "/" : "", path);
}

static int change_mode(pid_t caller, const struct seccomp_data *call)
{
	/* chmod(path, mode), fchmod(file, mode) or fchmodat(folder, path, mode) */
	bool is_at = call->nr == SYS_fchmodat;
	bool has_path = call->nr != SYS_fchmod;
	char path[PATH_MAX] = "";
	struct name name;

	if (has_path)
		TRY(read_path(caller, call->args[is_at], path));
	errno = EBADF;
	if (!has_path && (int)call->args[0] < 0)
		return -1;
	translate(caller, has_path && !is_at ? AT_FDCWD : (int)call->args[0], path, &name);
	return chmod(name.text, (mode_t)call->args[1 + is_at] & PLAIN_BITS);
}

void plain_modes_answer(int listener)
{
	struct seccomp_notif question = { 0 };

	if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &question) < 0)
		return;

	struct seccomp_notif_resp answer = {
		.id = question.id,
		.error = change_mode((pid_t)question.pid, &question.data) < 0 ? -errno : 0,
	};

	ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}
