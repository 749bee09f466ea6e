#include "seccomp/privileges.h"

#include <grp.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <unistd.h>

int privileges_leave_root(struct owner id, struct error *err)
{
	if (id.uid != geteuid() &&
	    (setgroups(0, NULL) < 0 || setresgid(id.gid, id.gid, id.gid) < 0 ||
	     setresuid(id.uid, id.uid, id.uid) < 0))
		return fail_errno(err, "cannot give up root");
	return 0;
}

int privileges_bound(struct error *err)
{
	for (cap_value_t capability = 0; capability < cap_max_bits(); capability++)
		if (cap_drop_bound(capability) < 0)
			return fail_errno(err, "cannot empty the bounding set of capabilities");
	return 0;
}

int privileges_drop(struct error *err)
{
	cap_t none = cap_init();
	/* The ambient set goes with the permitted one. */
	int dropped = none ? cap_set_proc(none) : -1;
	int code = errno;

	cap_free(none);
	errno = code;
	if (dropped < 0)
		return fail_errno(err, "cannot drop capabilities");
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return fail_errno(err, "cannot set no_new_privs");
	if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
		return fail_errno(err, "cannot forbid tracing");
	return 0;
}
