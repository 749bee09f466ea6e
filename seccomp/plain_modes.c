#include "seccomp/plain_modes.h"

#include "base/error.h"
#include "seccomp/callers_path.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/syscall.h>

int plain_modes_change(pid_t caller, const struct seccomp_data *call)
{
	/* chmod(path, mode), fchmod(file, mode) or fchmodat(folder, path, mode) */
	bool is_at = call->nr == SYS_fchmodat;
	int first = (int)call->args[0];
	struct callers_path name;

	if (call->nr != SYS_fchmod)
		TRY(callers_path_read(caller, is_at ? first : AT_FDCWD, call->args[is_at], &name));
	else if (first < 0)
		return errno = EBADF, -1;
	else
		snprintf(name.text, sizeof name.text, "/proc/%d/fd/%d", caller, first);
	return chmod(name.text, (mode_t)call->args[1 + is_at] & PLAIN_BITS);
}
