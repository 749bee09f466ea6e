/* What a launch needs of the kernel, tried piece by piece in namespaces such as a task gets. */
#include "cli/doctor/doctor.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "mounts/build.h"
#include "mounts/table.h"
#include "netns/filter.h"
#include "netns/netns.h"
#include "policy/plan/identity.h"
#include "policy/plan/mounts.h"
#include "task/apparmor.h"
#include "task/namespace_advice.h"

#include <linux/landlock.h>
#include <linux/netlink.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#define LEAST_KERNEL "5.15"
#define TASK_NAMESPACES (CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP)
#define ASK_THE_KERNEL "see what the kernel logged, with 'sudo dmesg'"

enum { LEAST_LANDLOCK = 2, MASKS_SHOWN = 5 };

typedef int trial(struct error *err);

static int enter_and_try(trial *attempt, const struct identity *identity, int channel,
			 struct error *err)
{
	char mapped;

	if (channel_receive(channel, &mapped, 1) < 0)
		return fail_errno(err, "the ids were not mapped");
	if (unshare(TASK_NAMESPACES) < 0) {
		error_set(err, STATUS_FAILED, errno, "cannot create the task's namespaces");
		error_name_step(err, "namespaces");
		return -1;
	}
	TRY(identity_assume(identity, err));
	return attempt ? attempt(err) : 0;
}

static int try_in_namespaces(trial *attempt, struct error *err)
{
	const struct identity identity = identity_choose();
	autoclose int ours = -1;
	autoclose int theirs = -1;

	*err = (struct error){ 0 };
	if (channel_open(&ours, &theirs) < 0)
		return fail_errno(err, "cannot make a channel");

	__attribute__((cleanup(process_end))) pid_t child =
		(pid_t)syscall(SYS_clone, CLONE_NEWUSER | CLONE_NEWPID | SIGCHLD, 0, 0, 0, 0);

	if (child < 0)
		return (error_set(err, STATUS_FAILED, errno, "cannot create a user namespace"),
			namespace_advise(err));
	if (child == 0) {
		close_fd(&ours);
		enter_and_try(attempt, &identity, theirs, err);
		_exit(channel_send(theirs, err, sizeof *err) < 0);
	}
	close_fd(&theirs);
	if (identity_map(&identity, child, err) < 0)
		return namespace_advise(err);
	if (channel_send(ours, "", 1) < 0 || channel_receive(ours, err, sizeof *err) < 0)
		return fail(err, "the process that was to try it was killed");
	/* Out here, as a new user namespace does not show the limits of the one around it. */
	if (text_equal(err->step, "namespaces"))
		return namespace_advise(err);
	return err->status ? -1 : 0;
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

static int build_root(const struct mount_plan *plan, struct error *err)
{
	struct mount_builder *builder;

	TRY(mounts_begin(plan, &builder, err));
	return mounts_finish(plan, builder, err);
}

static int mount_root(struct error *err)
{
	return build_root(&(struct mount_plan){ 0 }, err);
}

struct diagnosis check_apparmor(void)
{
	const char *restriction = apparmor_restriction();
	const char *fix = restriction ? restriction : apparmor_confinement();
	struct error err;

	if (!fix)
		return healthy("does not restrict this user's namespaces");
	if (try_in_namespaces(mount_root, &err) == 0)
		return healthy("is on, and lets this program through");
	if (!is_refusal(&err))
		return healthy("is on, and has refused nothing so far");
	return failure(failure_from(&err, NULL).detail, fix);
}

struct diagnosis check_user_namespaces(void)
{
	struct error err;

	if (try_in_namespaces(NULL, &err) < 0)
		return failure_from(&err, ASK_THE_KERNEL);
	return healthy("made one, with a task's six other namespaces");
}

static int mount_kernel_views(struct error *err)
{
	struct mount_plan plan = { 0 };

	mount_plan_add(&plan,
		       (struct mount_step){ MOUNT_PROC, "/proc", "/proc", .writable = true });
	mount_plan_add(&plan, (struct mount_step){ MOUNT_SYS, "/sys", "/sys" });
	mount_plan_finish(&plan);
	return build_root(&plan, err);
}

static const char *mounts_below(const char *folder)
{
	mount_table table = { 0 };
	strings points = { 0 };
	struct error ignored;

	mount_table_read(&table, &ignored);
	FOR_EACH (entry, table)
		if (path_beneath(entry->point, folder) && points.count <= MASKS_SHOWN)
			APPEND(points, points.count < MASKS_SHOWN ? entry->point : "others");
	return points.count ? text_join(points, ", ") : "nothing";
}

struct diagnosis check_mounts(void)
{
	struct error err;

	if (try_in_namespaces(mount_kernel_views, &err) == 0)
		return healthy("built a root with a fresh /proc and /sys");

	struct diagnosis found = failure_from(&err, ASK_THE_KERNEL);

	if (err.code == ENOSYS)
		found.fix = "it takes the mount calls of Linux " LEAST_KERNEL
			    ": upgrade (Docker: --security-opt seccomp=unconfined)";
	if (err.code == EPERM && strstr(found.detail, "/proc"))
		found.detail = pool_format("%s (mounted over it: %s)", found.detail,
					   mounts_below("/proc"));
	return found;
}

static int filter_packets(struct error *err)
{
	return netns_build(&(struct network_plan){ 0 }, -1, err);
}

struct diagnosis check_nftables(void)
{
	struct error err;

	if (try_in_namespaces(filter_packets, &err) < 0)
		return failure_from(&err, ASK_THE_KERNEL);
	return healthy("loaded the packet filter");
}

static int divert_packets(struct error *err)
{
	autoclose int filter = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_NETFILTER);
	autoclose int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (filter < 0 || listener < 0 || packet_filter_divert(filter, listener) < 0)
		return fail_errno(err, "the kernel refused a tproxy rule");
	return 0;
}

struct diagnosis check_tproxy(void)
{
	struct error err;

	if (try_in_namespaces(divert_packets, &err) == 0)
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
