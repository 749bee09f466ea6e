/* What a launch needs of the kernel, tried piece by piece in sandboxes of cordon-walls. */
#include "cli/doctor/doctor.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "mounts/table.h"
#include "netns/filter.h"
#include "policy/plan/mounts.h"
#include "task/apparmor.h"
#include "task/sandbox.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#define LEAST_KERNEL "5.15"
#define ASK_THE_KERNEL "see what the kernel logged, with 'sudo dmesg'"

enum { LEAST_LANDLOCK = 2, MASKS_SHOWN = 5 };

/* Whether building it fails at one of these steps. The other steps have checks of their own. */
static bool fails_at(const char *steps, struct plan plan, struct error *err)
{
	return sandbox_try(plan, -1, err) < 0 && strstr(steps, err->step);
}

struct diagnosis check_kernel(void)
{
	struct utsname kernel = { 0 };

	uname(&kernel);

	const char *found = pool_format("Linux %s on %s", kernel.release, kernel.machine);

	/* A vendor's older kernel may have all that it takes; the other checks show that. */
	if (strverscmp(kernel.release, LEAST_KERNEL) < 0)
		return warning(found,
			       "cordon is made for Linux " LEAST_KERNEL " or later: upgrade");
	return healthy(found);
}

static bool is_refusal(const struct error *err)
{
	return err->code == EPERM || err->code == EACCES;
}

struct diagnosis check_apparmor(void)
{
	const char *restriction = apparmor_restriction();
	const char *fix = restriction ? restriction : apparmor_confinement();
	struct error err;

	if (!fix)
		return healthy("does not restrict this user's namespaces");
	if (!fails_at("namespaces identity network mounts", (struct plan){ 0 }, &err))
		return healthy("is on, and lets this program through");
	if (!is_refusal(&err))
		return healthy("is on, and has refused nothing so far");
	return failure(failure_from(&err, NULL).detail, fix);
}

struct diagnosis check_user_namespaces(void)
{
	struct error err;

	if (fails_at("init namespaces identity", (struct plan){ 0 }, &err))
		return failure_from(&err, ASK_THE_KERNEL);
	return healthy("made one, with a task's six other namespaces");
}

static const char *mounts_below(const char *folder)
{
	mount_table table = { 0 };
	strings points = { 0 };

	mount_table_read(&table, IGNORED);
	FOR_EACH (entry, table)
		if (path_beneath(entry->point, folder) && points.count <= MASKS_SHOWN)
			APPEND(points, points.count < MASKS_SHOWN ? entry->point : "others");
	return points.count ? text_join(points, ", ") : "nothing";
}

struct diagnosis check_mounts(void)
{
	struct plan plan = { 0 };
	struct error err;

	mount_plan_add(&plan.mounts,
		       (struct mount_step){ MOUNT_PROC, "/proc", "/proc", .writable = true });
	mount_plan_add(&plan.mounts, (struct mount_step){ MOUNT_SYS, "/sys", "/sys" });
	mount_plan_finish(&plan.mounts);
	if (!fails_at("network mounts", plan, &err))
		return healthy("built a root with a fresh /proc and /sys");
	/* /sys shows the network, so it is mounted only once that stands. */
	if (text_equal(err.step, "network"))
		return (struct diagnosis){ HEALTH_SKIPPED, "mend nftables first" };

	struct diagnosis found = failure_from(&err, ASK_THE_KERNEL);

	if (err.code == ENOSYS)
		found.fix = "it takes the mount calls of Linux " LEAST_KERNEL
			    ": upgrade (Docker: --security-opt seccomp=unconfined)";
	if (err.code == EPERM && strstr(found.detail, "/proc"))
		found.detail = pool_format("%s (mounted over it: %s)", found.detail,
					   mounts_below("/proc"));
	return found;
}

struct diagnosis check_nftables(void)
{
	struct error err;

	if (fails_at("network", (struct plan){ 0 }, &err))
		return failure_from(&err, ASK_THE_KERNEL);
	return healthy("loaded the packet filter");
}

static int divert_packets(struct error *err)
{
	autoclose int near_end = -1;
	autoclose int far_end = -1;
	struct netns netns;

	if (channel_open(&near_end, &far_end) < 0)
		return fail_errno(err, "cannot make a channel");
	/* The network is handed over even if a later wall fails. */
	sandbox_try((struct plan){ .network.proxied = true }, far_end, err);
	close_fd(&far_end);
	TRY(netns_take_over(near_end, &netns, err));
	if (packet_filter_divert(netns.filter, netns.listeners.items[0]) < 0)
		return fail_errno(err, "the kernel refused a tproxy rule");
	return 0;
}

struct diagnosis check_tproxy(void)
{
	struct error err;

	if (divert_packets(&err) == 0)
		return healthy("programs reach allowed hosts with no proxy setting");
	return warning(
		pool_format("only programs that honour http_proxy can reach the network, as %s",
			    err.text),
		"run 'sudo modprobe nft_tproxy'");
}

struct diagnosis check_landlock(void)
{
	long version =
		syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);

	if (version >= LEAST_LANDLOCK)
		return healthy(pool_format("version %ld", version));
	if (version < 0 && errno == EOPNOTSUPP)
		return warning(
			"switched off, so the mounts have no second layer",
			"put 'landlock' in the lsm= list on the kernel's command line, with the "
			"names in /sys/kernel/security/lsm, and reboot");
	if (version >= 0 || errno == ENOSYS)
		return warning("missing or too old, so the mounts have no second layer",
			       "use Linux 5.19 or later, built with CONFIG_SECURITY_LANDLOCK");
	return failure(pool_format("cannot tell whether the kernel has it: %s", strerror(errno)),
		       "a system call filter around cordon has to allow the landlock_* calls "
		       "(Docker: --security-opt seccomp=unconfined)");
}
