#include "task/namespace_advice.h"

#include "base/files.h"
#include "base/text.h"
#include "common/caller.h"
#include "task/apparmor.h"

static int explain_limit(struct error *err)
{
	static const char *const kinds[] = { "user", "mnt", "pid", "net", "ipc", "uts", "cgroup" };

	for (size_t i = 0; i < COUNT(kinds); i++) {
		const char *limit = pool_format("max_%s_namespaces", kinds[i]);

		if (text_equal(read_setting(pool_format("/proc/sys/user/%s", limit)), "0"))
			return fail_advising(
				err,
				"%s namespaces are switched off: run 'sudo sysctl user.%s=15000'",
				kinds[i], limit);
	}
	return fail_advising(err, "a limit on namespaces is reached: see 'sysctl user'");
}

int namespace_advise(struct error *err)
{
	if (err->code == ENOSPC)
		return explain_limit(err);
	if (err->code != EPERM && err->code != EACCES && err->code != EINVAL)
		return -1;
	if (!caller()->is_root &&
	    text_equal(read_setting("/proc/sys/kernel/unprivileged_userns_clone"), "0"))
		return fail_advising(err, "user namespaces are for root only: run 'sudo sysctl "
					  "kernel.unprivileged_userns_clone=1'");
	if (apparmor_restriction())
		return fail_advising(err, "%s", apparmor_restriction());
	if (apparmor_confinement())
		return fail_advising(err, "%s", apparmor_confinement());
	if (caller()->is_root)
		return fail_advising(
			err, "root needs CAP_SYS_ADMIN and the host's whole range of ids: "
			     "run cordon as an ordinary user, or in a privileged container");
	return fail_advising(
		err, "cordon needs user namespaces, which a sandbox, a chroot or a "
		     "container around it forbids (Docker: --security-opt seccomp=unconfined)");
}
