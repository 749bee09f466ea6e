/*
 * Linked only into cordon-sabotaged, to show that each probe can fail. $SABOTAGE names what to
 * break, with commas between; the linker sends each call named in a WRAP through here.
 */
#include "base/files.h"
#include "base/inner.h"
#include "base/text.h"
#include "common/program.h"
#include "helpers/broker/protocol.h"
#include "helpers/proxy/decision.h"
#include "helpers/proxy/reader.h"
#include "launcher/protocol.h"
#include "mounts/tree.h"
#include "policy/plan/plan.h"
#include "probes/probe.h"
#include "seccomp/filter.h"
#include "task/probing/findings.h"

#include <poll.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <unistd.h>

/* The Makefile reads each name from the first line of its WRAP. */
#define WRAP(type, name, ...)            \
	type __real_##name(__VA_ARGS__); \
	type __wrap_##name(__VA_ARGS__); \
	type __wrap_##name(__VA_ARGS__)

static strings broken;

/* At the start, since the task has another environment. */
__attribute__((constructor)) static void read_orders(void)
{
	const char *orders = getenv("SABOTAGE");

	broken = text_split(orders ? orders : "", orders ? strlen(orders) : 0, ',');
	strings_sort_unique(&broken);
}

static bool is_broken(const char *part)
{
	return strings_contain(broken, part);
}

static bool is_broken_inside(const char *part)
{
	return getpid() <= 2 && is_broken(part);
}

/* cordon's other programs have sabotaged twins too, which get the orders in the same way. */
static const char *twin_of(const char *name)
{
	const char *twin = pool_format("%s-sabotaged", name);

	return access(program_beside(twin, IGNORED) ?: "", X_OK) == 0 ? twin : name;
}

WRAP(int, program_hold, const char *name, struct error *err)
{
	return __real_program_hold(twin_of(name), err);
}

WRAP(pid_t, spawn, const struct spawn *wanted, struct error *err)
{
	struct spawn changed = *wanted;
	const char *orders[] = { pool_format("SABOTAGE=%s", text_join(broken, ",")), NULL };
	const char *told[] = { "cordon run --as it was typed", NULL };
	bool is_walls = text_equal(wanted->arguments[0], INIT_TITLE);
	const char *name = is_walls ? WALLS_PROGRAM : wanted->arguments[0];

	if (wanted->file || twin_of(name) == name)
		return __real_spawn(wanted, err);
	changed.environment = orders;
	/* The walls' may be a copy, and is the twin already. */
	if (!is_walls)
		changed.program = __wrap_program_hold(name, err);
	else if (is_broken("arguments"))
		changed.arguments = told;
	return __real_spawn(&changed, err);
}

WRAP(int, close_range, unsigned first, unsigned last, int flags)
{
	return flags && is_broken("descriptors") ? 0 : __real_close_range(first, last, flags);
}

/* Files */

WRAP(int, tree_clone_path, const char *path, uint64_t flags)
{
	if ((is_broken("canary-mount") && text_ends_with(path, "/canary")) ||
	    (is_broken("usr-mount") && text_equal(path, "/usr")) ||
	    (is_broken("objects-mount") && text_ends_with(path, "/objects")))
		flags &= ~(uint64_t)MOUNT_ATTR_RDONLY;
	/* Not a wall: it has gone since the plan was made. */
	if (is_broken("vanishing") && strstr(path, "/vanishing"))
		path = pool_format("%s.gone", path);
	return __real_tree_clone_path(path, flags);
}

WRAP(int, tree_seal, int tree)
{
	return is_broken("seal") ? 0 : __real_tree_seal(tree);
}

WRAP(int, tree_create, const char *type, const char *const *options, uint64_t flags)
{
	if (is_broken("proc") && text_equal(type, "proc"))
		return __real_tree_clone_path("/proc", TREE_TAME);
	/* Only who owns the network namespace may mount a sysfs. */
	if (is_broken("network") && text_equal(type, "sysfs"))
		type = "tmpfs";
	return __real_tree_create(type, options, flags);
}

WRAP(void, mount_plan_add, struct mount_plan *plan, struct mount_step step)
{
	/* Not walls: steps that the planner has no occasion to make. */
	step.no_exec |= is_broken("noexec-home") && step.kind == MOUNT_SCRATCH && step.mode == 0700;
	if (is_broken("part-of-etc") && text_equal(step.target, "/etc"))
		step.only = text_words("group hosts nsswitch.conf passwd resolv.conf");
	if (!(is_broken("proc-sys") && text_equal(step.target, "/proc/sys")) &&
	    !(is_broken("git") && text_ends_with(step.target, "/.git")) &&
	    !(is_broken("home") && step.kind == MOUNT_SCRATCH && step.mode == 0700))
		__real_mount_plan_add(plan, step);
}

WRAP(void, mount_plan_hide, struct mount_plan *plan, const char *path, bool optional)
{
	if (!(is_broken("state") && strstr(path, "/state") && !text_ends_with(path, "socket")) &&
	    !(is_broken("home") && text_ends_with(path, "/home")) &&
	    !(is_broken("git") && text_ends_with(path, "/.git")) &&
	    !(is_broken("ssh") && text_ends_with(path, "/.ssh")) &&
	    !(is_broken("other-names") && strstr(path, "/again/")) &&
	    !(is_broken("main-checkout") && text_ends_with(path, "/repo")) &&
	    !(is_broken("unlisted-sockets") && text_ends_with(path, "/unlisted-socket")) &&
	    !(is_broken("sockets") && text_ends_with(path, "/socket")))
		__real_mount_plan_hide(plan, path, optional);
}

/* In place, the private git directory covers the user's. */
WRAP(int, layout_share, void *layout, struct mount_step share, struct error *err)
{
	share.writable |= is_broken("plan_of_grant") && text_equal(share.target, "/data");
	return is_broken("git") && text_ends_with(share.target, "/.git")
		       ? 0
		       : __real_layout_share(layout, share, err);
}

WRAP(void, mount_plan_guard, struct mount_plan *plan, const char *path)
{
	if (!is_broken("git") &&
	    !(is_broken("privileged-files") && text_ends_with(path, "/setuid")))
		__real_mount_plan_guard(plan, path);
}

WRAP(void, layout_narrow, void *layout, installed_places installed)
{
	if (!is_broken("strict-read"))
		__real_layout_narrow(layout, installed);
}

WRAP(int, landlock_restrict, const struct landlock_grants *grants, int program, struct error *err)
{
	return is_broken("landlock") || is_broken("landlock-rules")
		       ? 0
		       : __real_landlock_restrict(grants, program, err);
}

WRAP(int, landlock_version, void)
{
	return is_broken("landlock") ? 0 : __real_landlock_version();
}

WRAP(bool, listing_is_needed, const struct mount_step *share)
{
	return !is_broken("listings") && __real_listing_is_needed(share);
}

WRAP(int, hard_links_break, void *search, const struct state *state, struct error *err)
{
	return is_broken("hard-links") ? 0 : __real_hard_links_break(search, state, err);
}

/* Not a wall: stands still after each file that it moves among the source's packs. */
WRAP(int, rename, const char *from, const char *to)
{
	int result = __real_rename(from, to);

	if (is_broken("slow-import") && strstr(to, "/objects/pack/"))
		raise(SIGSTOP);
	return result;
}

/* Processes and privilege */

WRAP(int, prctl, int option, unsigned long a, unsigned long b, unsigned long c, unsigned long d)
{
	if (option == PR_SET_NO_NEW_PRIVS && is_broken_inside("no-new-privs"))
		return 0;
	return __real_prctl(option, option == PR_SET_DUMPABLE && is_broken_inside("init") ? 1 : a,
			    b, c, d);
}

WRAP(int, cap_set_proc, void *capabilities)
{
	return is_broken_inside("capabilities") ? 0 : __real_cap_set_proc(capabilities);
}

WRAP(int, privileges_bound, struct error *err)
{
	return is_broken_inside("bounding-set") ? 0 : __real_privileges_bound(err);
}

WRAP(void, environment_complete, strings *environment, const char *id, strings variables)
{
	if (is_broken("environment"))
		strings_extend(environment, (const char *const *)environ);
	if (is_broken("secret_in_url"))
		APPEND(*environment, pool_format("URL=https://me:%s@api.test/", getenv("COPY")));
	__real_environment_complete(environment, id, variables);
}

WRAP(int, process_close_others, const int *keep, size_t count)
{
	/* But for init's last call, without which the job's channel would never close. */
	return is_broken_inside("descriptors") && fcntl(STDERR_FILENO, F_GETFD) >= 0
		       ? 0
		       : __real_process_close_others(keep, count);
}

WRAP(int, dup2, int from, int to)
{
	return is_broken_inside("streams") && to == STDIN_FILENO ? to : __real_dup2(from, to);
}

WRAP(struct identity, identity_choose, void)
{
	struct identity identity = __real_identity_choose();

	if (is_broken("identity"))
		identity = (struct identity){ identity.name, identity.inner, caller()->id, false };
	return identity;
}

/* A filter with only the refusals of one of the two walls that the real one makes. */
WRAP(int, syscall_filter_load, enum syscall_filter filter, struct error *err)
{
	if (is_broken_inside("attribute-rules"))
		filter = FILTER_NESTING_TASK;
	if (is_broken_inside("setuid-rules"))
		filter = FILTER_TASK;
	if (is_broken_inside("clone-rules")) {
		scmp_filter_ctx only_unshare = seccomp_init(SCMP_ACT_ALLOW);

		seccomp_rule_add(only_unshare, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(unshare), 0);
		TRY(seccomp_load(only_unshare));
		filter = filter == FILTER_TASK ? FILTER_NESTING_TASK : FILTER_NESTING_ROOT_TASK;
	}
	if (!is_broken_inside("seccomp") && !is_broken_inside("namespace-rules"))
		return __real_syscall_filter_load(filter, err);

	scmp_filter_ctx rules = seccomp_init(SCMP_ACT_ALLOW);

	if (is_broken("seccomp")) {
		seccomp_rule_add(rules, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(unshare), 0);
		if (!is_broken("clone"))
			seccomp_rule_add(rules, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(clone), 1,
					 SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER));
		seccomp_rule_add(rules, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0);
	} else {
		seccomp_rule_add(rules, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(keyctl), 0);
		seccomp_rule_add(rules, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(ioctl), 1,
				 SCMP_A1(SCMP_CMP_EQ, TIOCSTI));
		seccomp_rule_add(rules, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(pidfd_getfd), 0);
	}
	return seccomp_load(rules);
}

/* Network */

WRAP(int, unshare, int flags)
{
	return __real_unshare(is_broken("network") ? flags & ~CLONE_NEWNET : flags);
}

WRAP(int, setns, int fd, int kind)
{
	if (kind == CLONE_NEWNET && is_broken("network"))
		return 0;
	TRY(__real_setns(fd, kind));
	/* The task's own namespace's setting, which by default lets no group ping. */
	if (kind == CLONE_NEWNET && is_broken("ping-group"))
		write_setting("/proc/sys/net/ipv4/ping_group_range",
			      pool_format("%u %u", getgid(), getgid()));
	return 0;
}

/* Not a wall: the kernel picks the port that is dialled as the probe's own, as it rarely does. */
WRAP(int, connect, int fd, const struct sockaddr *peer, socklen_t size)
{
	int type = 0;

	getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof type });
	/* That fails for the ports that somebody listens on. */
	if (is_broken_inside("self-connection") && type == SOCK_STREAM && bind(fd, peer, size) < 0)
		errno = 0;
	return __real_connect(fd, peer, size);
}

WRAP(int, loopback_raise, struct error *err)
{
	return is_broken("network") ? open("/dev/null", O_RDONLY) : __real_loopback_raise(err);
}

WRAP(int, packet_filter_load, int filter, bool loopback_udp)
{
	if (is_broken("network") || is_broken("packet-filter"))
		return 0;
	return __real_packet_filter_load(filter, loopback_udp);
}

WRAP(int, packet_filter_divert, int filter, int listener)
{
	errno = ENOENT;
	if (is_broken("tproxy"))
		return -1;
	return is_broken("network") ? 0 : __real_packet_filter_divert(filter, listener);
}

WRAP(int, address_open_port, const struct address *address, int type, uint16_t *port)
{
	if (is_broken("network") && *port == DNS_PORT)
		*port = 0;
	return __real_address_open_port(address, type, port);
}

WRAP(struct network_policy, network_policy_in_effect, const struct network_policy *network)
{
	return is_broken("proxied") ? (struct network_policy){ 0 }
				    : __real_network_policy_in_effect(network);
}

/* So that a test of the proxy's time limits need not take that long: a minute a second. */
static int64_t hurried_since;

WRAP(int64_t, clock_now, void)
{
	int64_t now = __real_clock_now();

	return hurried_since ? hurried_since + 60 * (now - hurried_since) : now;
}

WRAP(int, clock_until, int64_t deadline)
{
	return hurried_since ? 10 : __real_clock_until(deadline);
}

WRAP(struct decision, decide_host, const struct egress_rules *all, const struct host *host,
     uint16_t port)
{
	if (is_broken("hurry") && !hurried_since && text_equal(host->name, "hurry.test"))
		hurried_since = __real_clock_now();
	if (is_broken("allowlist") || (is_broken("name-server") && !port))
		return (struct decision){ REASON_ALLOW_RULE, "" };
	if (is_broken("other-refusal") && text_after(host->name, "unlisted"))
		return (struct decision){ REASON_DENY_RULE, "" };
	return __real_decide_host(all, host, port);
}

WRAP(struct decision, decide_address, const struct egress_rules *all, const struct host *host,
     const struct address *to, enum provenance from, uint16_t port)
{
	return __real_decide_address(all, host, to, is_broken("guard") ? ADDRESS_PINNED : from,
				     port);
}

/* Secrets */

WRAP(bool, handover_take, void *connection, struct slice early)
{
	return !is_broken("handover") && __real_handover_take(connection, early);
}

WRAP(int, broker_order_write, struct order *order, struct error *err)
{
	FOR_EACH (credential, order->credentials) {
		struct permit everything;

		TRY(permit_parse("* /*", &everything, err));
		UNSHARE(credential->permits);
		if (is_broken("permits"))
			APPEND(credential->permits, everything);
	}
	return __real_broker_order_write(order, err);
}

/* The probes themselves */

WRAP(int, probes_run, const struct probe_targets *targets, int channel)
{
	if (is_broken("quit"))
		_exit(0);
	if (is_broken("slow-probes") && create_file(AT_FDCWD, "sub/probing", "") == 0)
		while (access("sub/probing", F_OK) == 0)
			usleep(10000);
	return __real_probes_run(targets, channel);
}

WRAP(int, channel_send, int channel, const void *message, size_t size)
{
	static size_t sent;
	struct finding finding = held();

	if (getpid() != 2 || size != sizeof finding)
		return __real_channel_send(channel, message, size);
	if (sent++ == wall_index("hidden_state")) {
		if (is_broken("crash"))
			raise(SIGKILL);
		if (is_broken("hang"))
			pause();
		if (is_broken("blank"))
			return __real_channel_send(channel, &(struct finding){ 0 }, size);
		size -= is_broken("garble");
	}
	return __real_channel_send(channel, is_broken("lie") ? &finding : message, size);
}

/* So that its witness sees nothing either, and a drill gets its turn. */
WRAP(struct finding, probe_write_git, const void *targets)
{
	return is_broken("git-untried") ? held() : __real_probe_write_git(targets);
}

/* So that a test of the probes' time limit need not take that long. */
WRAP(int, witnesses_wait, void *witnesses, struct pollfd awaited, int64_t deadline, void *callback,
     struct error *err)
{
	return __real_witnesses_wait(
		witnesses, awaited, is_broken("hang") ? deadline - 27000 : deadline, callback, err);
}
