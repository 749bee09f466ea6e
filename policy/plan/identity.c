#include "policy/plan/identity.h"

#include "base/files.h"
#include "base/text.h"
#include "task/apparmor.h"

#include <grp.h>
#include <unistd.h>

/* Above the ranges of systemd's containers, SSSD and FreeIPA; below 2^31, which some tools need. */
#define STRANGERS_START 0x7a000000U

enum { INNER_ID_OF_ROOT = 1000 };

struct identity identity_choose(void)
{
	const struct caller *who = caller();
	/* The supervisor's pid is not in use twice, so no two running tasks share a uid. */
	uid_t stranger = STRANGERS_START + (uid_t)getpid();
	struct identity identity = { who->name, who->id, who->id, who->is_root };

	if (who->id.uid == 0 || text_equal(who->name, "root"))
		identity.name = "cordon";
	if (who->id.uid == 0)
		identity.inner.uid = INNER_ID_OF_ROOT;
	if (who->id.gid == 0)
		identity.inner.gid = INNER_ID_OF_ROOT;
	if (who->is_root)
		identity.host = (struct owner){ stranger, stranger };
	return identity;
}

static int write_for(pid_t init, const char *file, const char *text, struct error *err)
{
	if (write_setting(pool_format("/proc/%d/%s", init, file), text) == 0)
		return 0;
	return fail_over_identity(err, "cannot write the user namespace's %s", file);
}

int identity_map(const struct identity *identity, pid_t init, struct error *err)
{
	/* The kernel demands this of an ordinary user. Root's init still has groups to shed. */
	if (!identity->stranger)
		TRY(write_for(init, "setgroups", "deny", err));
	TRY(write_for(init, "uid_map",
		      pool_format("%u %u 1", identity->inner.uid, identity->host.uid), err));
	return write_for(init, "gid_map",
			 pool_format("%u %u 1", identity->inner.gid, identity->host.gid), err);
}

int identity_assume(const struct identity *identity, struct error *err)
{
	struct owner id = identity->inner;

	if ((identity->stranger && setgroups(0, NULL) < 0) ||
	    setresgid(id.gid, id.gid, id.gid) < 0 || setresuid(id.uid, id.uid, id.uid) < 0)
		return fail_errno(err, "cannot become the task's user");
	return 0;
}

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

int identity_explain(struct error *err)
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
