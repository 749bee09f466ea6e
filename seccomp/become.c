#include "seccomp/become.h"

#include "base/path.h"
#include "base/say.h"
#include "base/text.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int profile_load(struct profile profile, struct error *err)
{
	const struct sock_fprog filter = { (unsigned short)(profile.size /
							    sizeof(struct sock_filter)),
					   (struct sock_filter *)profile.program };

	if (profile.program && syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter) < 0)
		return fail_errno(err, "cannot load the seccomp profile");
	return 0;
}

/* execvp() also says EACCES when it merely met a folder on PATH that it could not search. */
static bool exists_on_path(const char *name)
{
	const char *search_path = getenv("PATH");
	strings folders =
		search_path ? text_split(search_path, strlen(search_path), ':') : (strings){ 0 };

	FOR_EACH (folder, folders)
		if (access(path_join(*folder, name), F_OK) == 0)
			return true;
	return false;
}

static int explain_failure(const char *name, int code)
{
	bool is_path = strchr(name, '/');
	bool exists = is_path ? access(name, F_OK) == 0 : name[0] && exists_on_path(name);

	if (exists && code == ENOENT) {
		complain("cannot run %s: its interpreter is not there inside; share that with --ro",
			 name);
		return STATUS_NOT_FOUND;
	}
	if (exists || (is_path && code != ENOENT && code != ENOTDIR)) {
		complain("cannot run %s: %s", name, strerror(code));
		return STATUS_NOT_EXECUTABLE;
	}
	complain("%s: command not found inside the sandbox; share the host's with --ro, or use an "
		 "--image that has it",
		 name);
	return STATUS_NOT_FOUND;
}

int command_become(const char *const *words)
{
	execvp(words[0], (char *const *)words);
	return explain_failure(words[0], errno);
}
