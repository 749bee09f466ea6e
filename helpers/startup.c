#include "helpers/startup.h"

#include "base/process.h"
#include "base/say.h"
#include "base/signals.h"
#include "base/spawn.h"
#include "seccomp/privileges.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

void helper_begin(const char *name)
{
	struct error err;

	/* A signal to the whole job, as from systemd, must leave the task its grace period. */
	if (fcntl(ORDER_FD, F_GET_SEALS) < 0)
		complain("%s is started by 'cordon run', and not by hand", name);
	else if (spawn_settle(name, &err) < 0 || signals_watch(&err) < 0)
		complain_of(&err);
	else
		return;
	_exit(STATUS_FAILED);
}

int helper_drop_privileges(struct owner id, struct error *err)
{
	/* Until the uid changes, the death signal from spawn() vouches for it. */
	pid_t supervisor = getppid();

	close(ORDER_FD);
	TRY(privileges_leave_root(id, err));
	if (process_die_with(supervisor, SIGKILL) < 0)
		return fail_errno(err, "cannot tie the process to its supervisor");
	return privileges_drop(err);
}

size_t helper_connection_limit(size_t most, size_t spare_descriptors)
{
	struct rlimit files = { 0 };

	process_allow_many_files();
	getrlimit(RLIMIT_NOFILE, &files);
	return files.rlim_cur >= 2 * most + spare_descriptors ? most : files.rlim_cur * 3 / 8;
}
