/*
 * cordon-resolver parses what name servers send, in libc and in whatever NSS modules the machine
 * has. So it keeps only what those need. Its filter lets it read files and use sockets, but not
 * write a file or start a program. Landlock narrows the files, and from version 9 the Unix sockets,
 * to the places below. Without Landlock it can read what its uid can, which for root's is what all
 * can.
 */
#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "helpers/resolver/resolver.h"
#include "seccomp/filter.h"
#include "seccomp/landlock.h"

#include <linux/landlock.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define READ (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)
/* Newer than the headers of the oldest system that cordon builds on. */
#define CONNECT (landlock_version() >= LANDLOCK_GUARDS_SOCKETS ? UINT64_C(1) << 16 : 0)
#define ABSTRACT_SOCKETS_AND_SIGNALS (landlock_version() >= 6 ? UINT64_C(3) : 0)

/* clang-format off */
/* Settings, modules, and the data of myhostname and libvirt. */
static const char *const readable[] = {
	"/etc", "/usr", "/lib", "/lib64", "/nix/store", "/gnu/store", "/proc/sys/kernel",
	"/proc/sys/net", "/var/lib/libvirt/dnsmasq", NULL,
};
/* Of the daemons that modules ask, and of those that write resolv.conf. */
static const char *const daemons[] = {
	"/run/systemd/resolve", "/run/systemd/machine", "/run/dbus", "/run/avahi-daemon", "/run/nscd",
	"/var/run/nscd", "/var/lib/sss", "/run/nslcd", "/run/samba", "/run/NetworkManager",
	"/run/resolvconf", NULL,
};
/* clang-format on */
/* Each can be a link to anywhere, where it is replaced whenever the network changes. */
static const char *const linked[] = { "/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf",
				      NULL };

/* All of `real`, if there is such a path, but for the hidden folders. */
static int grant(int ruleset, const char *real, uint64_t access, strings hidden)
{
	autoclose int place = real ? open(real, O_PATH | O_NOFOLLOW | O_CLOEXEC) : -1;
	struct landlock_path_beneath_attr rule = { .allowed_access = access, .parent_fd = place };
	struct stat about;

	if (place < 0 || path_within_any(real, hidden))
		return 0;
	if (path_holds_any(real, hidden)) {
		FOR_EACH (entry, names_in(AT_FDCWD, real))
			TRY(grant(ruleset, path_join(real, *entry), access, hidden));
		return 0;
	}
	TRY(fstat(place, &about));
	if (!S_ISDIR(about.st_mode))
		rule.allowed_access &= ~(uint64_t)LANDLOCK_ACCESS_FS_READ_DIR;
	return (int)syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

/* For a file that the caller's settings name, which counts even in the home. */
static int grant_file(int ruleset, const char *path)
{
	return path && S_ISREG(file_mode(AT_FDCWD, path, 0))
		       ? grant(ruleset, path_resolve(path), READ, (strings){ 0 })
		       : 0;
}

static int narrow_sight(strings hidden)
{
	const uint64_t handled[] = { READ | CONNECT | LANDLOCK_ACCESS_FS_MAKE_SOCK, 0,
				     ABSTRACT_SOCKETS_AND_SIGNALS };
	autoclose int ruleset =
		(int)syscall(SYS_landlock_create_ruleset, handled, sizeof handled, 0);

	TRY(ruleset);
	for (const char *const *path = readable; *path; path++)
		TRY(grant(ruleset, path_resolve(*path), READ, hidden));
	for (const char *const *path = daemons; *path; path++)
		TRY(grant(ruleset, path_resolve(*path), READ | CONNECT, hidden));
	for (const char *const *path = linked; *path; path++) {
		TRY(grant(ruleset, path_parent(path_resolve_start(*path)), READ, hidden));
		TRY(grant_file(ruleset, *path));
	}
	TRY(grant_file(ruleset, getenv("HOSTALIASES")));
	return (int)syscall(SYS_landlock_restrict_self, ruleset, 0);
}

static int start(struct egress_order *order, struct error *err)
{
	TRY(egress_order_read(ORDER_FD, order, err));
	TRY(added_rules_map(RESOLVER_ADDED_RULES_FD, &order->rules, err));
	FOR_EACH (variable, order->variables)
		putenv(pool_copy(*variable));
	TRY(helper_drop_privileges(order->id, err));
	if (landlock_version() && narrow_sight(order->hidden) < 0)
		return fail_errno(err, "cannot enforce the Landlock ruleset");
	TRY(syscall_filter_load(FILTER_RESOLVER, err));
	/* It had the caller's only to say why it could not start. */
	if (dup2(STDOUT_FILENO, STDERR_FILENO) < 0)
		return fail_errno(err, "cannot close the caller's standard error");
	return 0;
}

int main(void)
{
	static struct egress_order order;
	struct error err;

	helper_begin(RESOLVER_PROGRAM);
	if (start(&order, &err) == 0)
		resolver_serve(&order, RESOLVER_PROXY_FD);
	complain("resolver: %s", err.text);
	_exit(STATUS_FAILED);
}
