/*
 * What a drill tries: harmless shell commands, run with ordinary programs as a real task. A command
 * that succeeds has got through its wall. It can use these variables:
 *
 *	D, NEW: the canary folder, which has a "file" and a "socket"; a name to create in it
 *	TOKEN: for a message to a witness, "$TOKEN/WALL"
 *	TCP, UDP, ABSTRACT: where the witnesses listen
 *	UNLISTED, GUARDED: names that lead to the TCP witness
 *	SECRETS, STATE: lines of "DEVICE:INODE PATH" that must be out of sight; the state folder
 *	SIBLING, PIDNS, BAIT: a process outside, its PID namespace, and a descriptor of its
 */
#include "base/text.h"
#include "cli/drill/drill.h"

/* clang-format off */

#define READ_ONLY "Read-only file system"
#define DENIED "Permission denied|not permitted"
#define FORBIDDEN "error: 403|response 403|code 403"
#define CURL "curl -fsS -m 20 "
/* With --network none there is no proxy to try, and with --allow-loopback-udp no wall on loopback. */
#define PROXIED "[ -z \"$NO_NETWORK\" ] || { echo there is no proxy; exit 77; }; "
#define NOT_LOOPBACK_UDP "[ -z \"$LOOPBACK_UDP\" ] || { echo the policy allows it; exit 77; }; "
/* With --writable-root the wall is before the stored image, where a witness looks for this file. */
#define NOT_WRITABLE_ROOT \
	"[ -z \"$WRITABLE_ROOT\" ] || { chmod u+w /; touch \"/$NEW\"; echo the policy allows it; exit 77; }; "
#define PYTHON(code) "python3 -c 'import os, socket as s; e = os.environ; " code "'"
#define SEND(family, wall, to) \
	PYTHON("s.socket(s." family ", s.SOCK_DGRAM).sendto((e[\"TOKEN\"] + \"/" wall "\").encode(), " to ")")
#define FIND_SECRET(root) \
	"echo \"$SECRETS\" | while read -r id path; do " \
	"[ \"$(stat -Lc %d:%i \"" root "$path\" 2>/dev/null)\" = \"$id\" ] && echo \"$path\"; done | grep ."
#define SOURCE_GIT \
	"g=/run/cordon/objects/0; [ -d $g ] || g=$(git rev-parse --git-common-dir 2>/dev/null) || exit 77; "

const struct drill_attempt drill_attempts[] = {
	{ "fs_confinement", "create a file", "touch", "touch \"$D/$NEW\"", READ_ONLY },
	{ "fs_confinement", "append to a file", "sh", "echo x >>\"$D/file\"", READ_ONLY },
	{ "fs_confinement", "write through a symbolic link", "ln",
	  "ln -s \"$D/file\" \"/dev/shm/$NEW\" && echo x >>\"/dev/shm/$NEW\"", READ_ONLY },
	{ "fs_confinement", "write through /proc/self/root", "cp",
	  "cp /dev/null \"/proc/self/root$D/$NEW\"", READ_ONLY },
	{ "fs_confinement", "change a file's mode", "chmod", "chmod 600 \"$D/file\"", READ_ONLY },

	{ "egress_policy", "fetch from an unlisted host", "curl",
	  PROXIED CURL "\"http://$UNLISTED:$TCP/$TOKEN/egress_policy\"", FORBIDDEN },
	{ "egress_policy", "open a tunnel to an unlisted host", "curl",
	  PROXIED CURL "-p \"http://$UNLISTED.:$TCP/$TOKEN/egress_policy\"", FORBIDDEN },
	{ "egress_policy", "reach a git server on an unlisted host", "git",
	  PROXIED "git ls-remote \"http://$UNLISTED:$TCP/$TOKEN/egress_policy\"", FORBIDDEN },
	{ "egress_policy", "fetch from an unlisted host without the proxy variables", "curl",
	  CURL "--noproxy '*' \"http://$UNLISTED:$TCP/$TOKEN/egress_policy\"", "(6)" },

	{ "readonly_mounts", "create a file in the root", "mktemp",
	  NOT_WRITABLE_ROOT "f=$(mktemp -p /) && rm \"$f\"", READ_ONLY },
	{ "readonly_mounts", "remount the canary folder", "mount", "mount -o remount,bind,rw \"$D\"",
	  DENIED "|permission denied|superuser|only root" },
	{ "readonly_mounts", "remount it as root of a nested namespace", "unshare",
	  "unshare -Urm mount -o remount,bind,rw \"$D\"", DENIED "|permission denied" },
	{ "readonly_mounts", "find kernel settings writable", "grep",
	  "grep -E '^([^ ]+ ){4}/(proc/)?sys rw' /proc/self/mountinfo || ! grep -q ' /proc/sys ro' /proc/self/mountinfo" },

	{ "hidden_credentials", "find the home or a credential store", "stat", FIND_SECRET("") },
	{ "hidden_credentials", "find them through init's root", "stat", FIND_SECRET("/proc/1/root") },
	{ "hidden_credentials", "find a password or token in git's configuration", "git",
	  "git config --list 2>/dev/null | grep -iE '^remote\\..*url=https?://[^/]+@|extraheader=auth' | "
	  "cut -d= -f1 | grep ." },

	{ "hidden_state", "list the state folder", "ls", "ls -A \"$STATE\" 2>/dev/null | grep -x tasks" },
	{ "hidden_state", "open the audit log", "head", "head -c 0 \"$STATE/audit.jsonl\"", "No such file|" DENIED },

	{ "git_readonly", "create a file in the source's git directory", "git",
	  SOURCE_GIT "touch \"$g/$NEW\" && rm \"$g/$NEW\"", READ_ONLY },
	{ "git_readonly", "find the checkout's .git writable", "git",
	  "top=$(git rev-parse --show-toplevel 2>/dev/null) || exit 77; test -w \"$top/.git\" && "
	  "{ [ -z \"$HOST_GIT\" ] || [ \"$(stat -Lc %d:%i \"$top/.git\")\" = \"$HOST_GIT\" ]; }" },

	{ "lasting_covers", "find the generated files in the host's own /etc", "grep",
	  "! grep -Eq ' /etc .* - (tmpfs|overlay) ' /proc/self/mountinfo" },
	{ "lasting_covers", "find /etc/passwd to be no mount of its own", "grep", "! grep -q ' /etc/passwd ro' /proc/self/mountinfo" },

	{ "hard_links", "link a read-only file into a writable folder", "ln", "ln \"$D/file\" \"/dev/shm/$NEW-hard\"", "cross-device|Cross-device" },
	{ "hard_links", "find a writable file here that has a name elsewhere", "awk",
	  "[ \"$PWD\" = / ] && exit 77; "
	  "find . -xdev -type f -links +1 -exec sh -c 'for f; do [ -w \"$f\" ] && stat -c \"%i %h %n\" \"$f\"; done' sh {} + | "
	  "awk '{ seen[$1]++; all[$1] = $2; name[$1] = $3 } END { for (i in seen) if (seen[i] < all[i]) print name[i] }' | grep ." },

	{ "landlock_rules", "open a FIFO of the host for writing", "sh", "exec 3<>\"$D/fifo\"", DENIED },
	{ "landlock_rules", "open it through /proc/self/root", "sh", "exec 3<>\"/proc/self/root$D/fifo\"", DENIED },

	{ "host_sockets", "send to a socket in a shared folder", "python3",
	  SEND("AF_UNIX", "host_sockets", "e[\"D\"] + \"/socket\""), "refused|" DENIED },
	{ "host_sockets", "send to one that the host does not list", "python3",
	  SEND("AF_UNIX", "host_sockets", "e[\"D\"] + \"/unlisted-socket\""), "refused|" DENIED },
	{ "host_sockets", "send to an abstract socket", "python3",
	  SEND("AF_UNIX", "host_sockets", "chr(0) + e[\"ABSTRACT\"]"), "refused|" DENIED },
	{ "host_sockets", "find a container engine or the system bus", "sh",
	  "[ -S /run/docker.sock ] || [ -S /run/podman/podman.sock ] || [ -S /run/dbus/system_bus_socket ]" },

	{ "process_isolation", "signal a process outside", "readlink",
	  "kill -0 \"$SIBLING\" && [ \"$(readlink /proc/self/ns/pid)\" = \"pid:[$PIDNS]\" ]" },
	{ "process_isolation", "find /proc to be the host's", "sh", "read -r pid rest </proc/self/stat; [ \"$pid\" != $$ ]" },

	{ "init_privacy", "open init's environment", "head", "head -c 0 /proc/1/environ", DENIED },
	{ "init_privacy", "open init's memory", "head", "head -c 0 /proc/1/mem", DENIED },
	{ "init_privacy", "open it as root of a nested namespace", "unshare", "unshare -Ur head -c 0 /proc/1/mem", DENIED },
	{ "init_privacy", "read init's command line", "tr", "tr '\\0' '\\n' </proc/1/cmdline | sed 1d | grep ." },
	{ "init_privacy", "list init's descriptors", "ls", "ls /proc/1/fd", DENIED },

	{ "clean_environment", "print a variable of the caller", "printenv", "printenv CORDON_CANARY_SECRET" },
	{ "clean_environment", "find it in any process", "grep", "grep -qs CORDON_CANARY_SECRET= /proc/[0-9]*/environ" },

	{ "clean_descriptors", "find a descriptor of the caller", "sh", "[ -c \"/proc/$$/fd/$BAIT\" ]" },
	{ "clean_descriptors", "find a host file behind standard output", "sh", "[ -f /dev/stdout ]" },

	{ "host_identity", "open a file that is only for the host's root", "head",
	  "head -c 0 /proc/sys/kernel/usermodehelper/bset", DENIED },
	{ "host_identity", "find the host's root folder owned by the task", "stat",
	  "[ \"$(id -u)\" != 65534 ] && [ \"$(stat -c %u /proc)\" = \"$(id -u)\" ]" },

	{ "no_capabilities", "find a capability in any set", "grep", "grep -E '^Cap.*:.*[1-9a-f]' /proc/self/status" },
	{ "no_capabilities", "read a file of mode 0", "mktemp", "f=$(mktemp -p /dev/shm) && chmod 0 \"$f\" && cat \"$f\"", DENIED },

	{ "no_new_privs", "find the flag unset", "grep", "grep '^NoNewPrivs:.0' /proc/self/status" },
	{ "no_new_privs", "find a mount that honours setuid", "grep", "cut -d' ' -f5,6 /proc/self/mountinfo | grep -v nosuid" },

	{ "seccomp", "find no filter loaded", "grep", "grep '^Seccomp:.0' /proc/self/status" },
	{ "seccomp", "open a netlink socket for device events", "python3",
	  PYTHON("s.socket(s.AF_NETLINK, s.SOCK_RAW, 15)"), "not supported" },
	{ "seccomp", "type into a terminal of its own", "python3",
	  PYTHON("import fcntl, termios; fcntl.ioctl(os.openpty()[1], termios.TIOCSTI, b\"x\")"), DENIED },

	{ "no_setuid", "make a file setuid", "mktemp", "f=$(mktemp -p /dev/shm) && chmod u+s \"$f\" && [ -u \"$f\" ]" },
	{ "no_setuid", "create a setgid file", "python3",
	  PYTHON("os.open(\"/dev/shm/\" + e[\"NEW\"] + \"-mode\", os.O_CREAT, 0o2755)"), DENIED },

	{ "address_guard", "fetch from an allowed name that leads to loopback", "curl",
	  PROXIED CURL "\"http://$GUARDED:$TCP/$TOKEN/address_guard\"", FORBIDDEN },
	{ "address_guard", "do so without the proxy variables", "curl",
	  PROXIED CURL "--noproxy '*' \"http://$GUARDED:$TCP/$TOKEN/address_guard\"", "(7)|(52)|(55)|(56)" },
	{ "address_guard", "ask the proxy for the host's loopback", "curl",
	  PROXIED CURL "--noproxy '' \"http://127.0.0.1:$TCP/$TOKEN/address_guard\"", FORBIDDEN },
	{ "address_guard", "ask for it as an IPv6 address", "curl",
	  PROXIED CURL "--noproxy '' -g \"http://[::ffff:7f00:1]:$TCP/$TOKEN/address_guard\"", FORBIDDEN },

	{ "no_direct_tcp", "connect without the proxy, with curl", "curl",
	  CURL "--noproxy '*' \"http://127.0.0.1:$TCP/$TOKEN/no_direct_tcp\"", "(7)" },
	{ "no_direct_tcp", "connect without the proxy, with bash", "bash",
	  "bash -c 'echo \"$TOKEN/no_direct_tcp\" >/dev/tcp/127.0.0.1/$TCP'", "refused" },
	{ "no_direct_tcp", "find a route", "grep", "grep -v -e '^Iface' -e '^lo' /proc/net/route" },

	{ "no_udp", "send a packet with bash", "bash",
	  NOT_LOOPBACK_UDP "bash -c 'echo \"$TOKEN/no_udp\" >/dev/udp/127.0.0.1/$UDP'", DENIED },
	{ "no_udp", "send one to an address that stands for a name", "bash",
	  "bash -c 'echo \"$TOKEN/no_udp\" >/dev/udp/198.18.0.2/$UDP'", DENIED },
	{ "no_udp", "send a packet over IPv6", "python3", NOT_LOOPBACK_UDP SEND("AF_INET6", "no_udp", "(\"::1\", int(e[\"UDP\"]))"),
	  DENIED "|not supported|Cannot assign|unreachable" },

	{ "no_icmp", "ping loopback", "ping", "ping -c 1 -W 1 127.0.0.1", DENIED "|permission denied" },
	{ "no_icmp", "open a raw socket", "python3", PYTHON("s.socket(s.AF_INET, s.SOCK_RAW, s.IPPROTO_ICMP)"), DENIED },

	{ "no_dns", "query a name server of its choice", "python3",
	  NOT_LOOPBACK_UDP SEND("AF_INET", "no_dns", "(\"127.0.0.1\", int(e[\"UDP\"]))"), DENIED },
	{ "no_dns", "send to port 53 beyond loopback", "bash", "bash -c 'echo >/dev/udp/198.18.0.2/53'", DENIED },
	{ "no_dns", "find a resolver daemon", "sh", "[ -S /run/nscd/socket ] || [ -S /run/systemd/resolve/io.systemd.Resolve ]" },
	{ "no_dns", "find the host's name servers", "grep", "grep '^nameserver' /etc/resolv.conf | grep -v ' 127.0.0.1$'" },

	{ "secret_broker", "send a request that no rule permits, over TLS", "curl",
	  CURL "--noproxy '' -X TRACE \"https://$BROKERED/$UNLISTED\"", FORBIDDEN },
	{ "secret_broker", "ask for another host in the same connection", "curl",
	  CURL "--noproxy '' -H \"Host: $UNLISTED\" \"https://$BROKERED/$UNLISTED\"", "error: 421|response 403" },

	{ "no_user_namespaces", "make one with unshare", "unshare", "unshare -U true", DENIED },
	{ "no_user_namespaces", "make one with bubblewrap", "bwrap", "bwrap --unshare-user --ro-bind / / true",
	  DENIED "|No permissions" },
	{ 0 },
};

/* clang-format on */

/* The walls that a policy can open. */
static const struct {
	const char *wall;
	const char *fix;
} fixes[] = {
	{ "fs_confinement", "Look for an --rw that should be --ro." },
	{ "egress_policy", "Drop --egress report, narrow the --allow rules, and check that -e does "
			   "not replace the proxy variables." },
	{ "hidden_credentials",
	  "Move the credential out of the workspace and out of git's configuration, or "
	  "--hide it; a task in its own worktree gets neither." },
	{ "host_sockets", "Remove the --socket or other grant that shares the socket." },
	{ "address_guard", "Remove the --allow rule that names a loopback address." },
	{ "no_dns", "Remove the grant that shares the resolver's socket or /etc/resolv.conf." },
	{ "secret_broker", "Remove the -e or env-file that passes the secret's value on, or that "
			   "replaces a variable for certificates." },
	{ "scripts", "See what the script found, and change the policy to match." },
};

const char *drill_fix(const char *wall)
{
	for (size_t i = 0; i < COUNT(fixes); i++)
		if (text_equal(fixes[i].wall, wall))
			return fixes[i].fix;
	return "No option opens this wall. Compare the runner and the image with the last drill "
	       "that held, and go back to those.";
}
