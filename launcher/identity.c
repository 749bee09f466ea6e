#include "launcher/identity.h"

#include "base/files.h"

#include <grp.h>
#include <unistd.h>

static int write_for(pid_t init, const char *file, const char *text, struct error *err)
{
	if (write_setting(pool_format("/proc/%d/%s", init, file), text) == 0)
		return 0;
	return fail_errno(err, "cannot write the user namespace's %s", file);
}

int identity_map(const struct identity *identity, pid_t init, struct error *err)
{
	/* The kernel demands this of an ordinary user. Root's init still has groups to shed. */
	if (!identity->is_unmapped)
		TRY(write_for(init, "setgroups", "deny", err));
	TRY(write_for(init, "uid_map",
		      pool_format("%u %u 1", identity->inner.uid, identity->host.uid), err));
	return write_for(init, "gid_map",
			 pool_format("%u %u 1", identity->inner.gid, identity->host.gid), err);
}

int identity_assume(const struct identity *identity, struct error *err)
{
	struct owner id = identity->inner;

	if ((identity->is_unmapped && setgroups(0, NULL) < 0) ||
	    setresgid(id.gid, id.gid, id.gid) < 0 || setresuid(id.uid, id.uid, id.uid) < 0)
		return fail_errno(err, "cannot become the task's user");
	return 0;
}
