#include "mounts/etc.h"

#include "core/inner.h"

#include <string.h>

static void add_file(struct mount_plan *plan, const char *path, const char *text)
{
	/* Where the host has no such file there is nothing to mount on, and nothing to cover. */
	mount_plan_add(plan,
		       (struct mount_step){ MOUNT_TEXT, path, .text = text, .optional = true });
}

void etc_add_files(struct mount_plan *plan, const char *name, struct owner user, const char *home,
		   const char *hosts)
{
	/* The task's line comes first, so that it wins should its id be nobody's. */
	add_file(plan, "/etc/passwd",
		 pool_format("%s:x:%u:%u::%s:/bin/sh\n"
			     "root:x:0:0:root:/root:/bin/sh\n"
			     "nobody:x:65534:65534:nobody:/nonexistent:/bin/false\n",
			     name, user.uid, user.gid, strpbrk(home, ":\n") ? "/tmp" : home));
	add_file(plan, "/etc/group",
		 pool_format("%s:x:%u:\nroot:x:0:\nnogroup:x:65534:\n", name, user.gid));
	add_file(plan, "/etc/hosts",
		 pool_format("127.0.0.1 localhost\n::1 localhost\n127.0.1.1 " INNER_HOSTNAME "\n%s",
			     hosts));
	/*
	 * Over TCP, and through no daemon of the host. musl knows only UDP, and would sit out its
	 * time limit for a query that was dropped; it reads the first limit, and all others the
	 * last.
	 */
	add_file(plan, "/etc/resolv.conf",
		 "nameserver 127.0.0.1\noptions use-vc attempts:1 timeout:0 timeout:10\n");
	add_file(plan, "/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n");
}
