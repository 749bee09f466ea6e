#include "policy/plan/etc.h"

#include "base/text.h"

#define ROOTS_LINE "root:x:0:0:root:/root:/bin/sh\n"
#define NOBODYS_LINE "nobody:x:65534:65534:nobody:/nonexistent:/bin/false\n"

static void add_file(struct mount_plan *plan, const struct etc *etc, const char *path,
		     const char *text)
{
	/* Where the host has no such file there is nothing to mount on, and nothing to cover. */
	mount_plan_add(plan, (struct mount_step){ MOUNT_TEXT, path, .text = text,
						  .optional = !etc->passwd });
}

static bool has_group(const char *groups, gid_t gid)
{
	return strstr(groups, pool_format(":%u:", gid));
}

/* The task's line comes first, so that it wins should its id be another's too. */
static void add_accounts(struct mount_plan *plan, const struct etc *etc)
{
	const char *others = etc->id.uid ? ROOTS_LINE NOBODYS_LINE : NOBODYS_LINE;
	const char *groups =
		etc->group && etc->group[0] ? etc->group : "root:x:0:\nnogroup:x:65534:\n";

	if (!etc->is_listed)
		add_file(plan, etc, "/etc/passwd",
			 pool_format("%s:x:%u:%u::%s:/bin/sh\n%s", etc->user, etc->id.uid,
				     etc->id.gid, strpbrk(etc->home, ":\n") ? "/tmp" : etc->home,
				     etc->passwd && etc->passwd[0] ? etc->passwd : others));
	if (!has_group(groups, etc->id.gid) || (!etc->group && etc->id.gid))
		groups = pool_format("%s:x:%u:\n%s", etc->id.uid ? etc->user : "cordon",
				     etc->id.gid, groups);
	if (groups != etc->group)
		add_file(plan, etc, "/etc/group", groups);
}

void etc_add_files(struct mount_plan *plan, const struct etc *etc)
{
	add_accounts(plan, etc);
	add_file(plan, etc, "/etc/hosts",
		 pool_format("127.0.0.1 localhost\n::1 localhost\n127.0.1.1 %s\n%s", etc->hostname,
			     etc->hosts));
	/*
	 * Over TCP, and through no daemon of the host. musl knows only UDP, and would sit out its
	 * time limit for a query that was dropped; it reads the first limit, and all others the
	 * last.
	 */
	add_file(plan, etc, "/etc/resolv.conf",
		 "nameserver 127.0.0.1\noptions use-vc attempts:1 timeout:0 timeout:10\n");
	add_file(plan, etc, "/etc/nsswitch.conf",
		 "passwd: files\ngroup: files\nhosts: files dns\n");
	if (etc->passwd)
		add_file(plan, etc, "/etc/hostname", pool_format("%s\n", etc->hostname));
}
