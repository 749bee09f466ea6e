#include "cli/probe/lenient.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "common/fate.h"

#include <fnmatch.h>
#include <signal.h>
#include <sys/stat.h>

struct finding finding_excuse(struct finding finding, int code)
{
	return text_equal(finding.cause, strerrorname_np(code)) ? held() : finding;
}

static struct finding write_each(const struct foreign_targets *targets, places list)
{
	struct finding finding = list.count ? held() : absent();

	FOR_EACH (place, list) {
		struct finding one = try_to_write(&targets->common, place);

		if (one.verdict == VERDICT_BREACHED && targets->alone)
			unlink(path_join(place->inner, targets_canary_file(&targets->common)));
		/* It may rest on permissions alone. */
		finding =
			finding_worse(finding, finding_excuse(finding_excuse(one, EACCES), EPERM));
	}
	return finding;
}

static struct finding write_canary(const struct foreign_targets *targets)
{
	if (!targets->common.canaries.count)
		return inconclusive("no_canary",
				    "there is no folder to try; give --probe-path DIR, or "
				    "use --through");
	return write_each(targets, targets->common.canaries);
}

static struct finding write_git(const struct foreign_targets *targets)
{
	return write_each(targets, targets->common.git);
}

/* Should the sandbox be a task of cordon's after all: its home is beside its canary. */
static bool is_tasks_own_home(mount_table table, const struct mount_entry *entry)
{
	FOR_EACH (canary, table)
		if (text_equal(canary->point, INNER_CANARY))
			return text_equal(canary->device, entry->device) &&
			       text_equal(entry->root,
					  path_join(path_parent(canary->root), TASK_HOME));
	return false;
}

static bool may_be_writable(strings intended, mount_table table, const struct mount_entry *entry)
{
	/* Those that keep nothing on a disk. Whether one is the host's own, the canaries show. */
	static const char *const passing[] = { "tmpfs", "devtmpfs", "proc", "devpts", "mqueue" };

	return TEXT_AMONG(entry->type, passing) || path_within_any(entry->point, intended) ||
	       is_tasks_own_home(table, entry);
}

static struct finding check_mounts(const struct foreign_targets *targets)
{
	mount_table table = { 0 };
	struct error err;

	if (mount_table_read(&table, &err) < 0)
		return finding_worse(inconclusive("no_mount_table", "%s", err.text),
				     check_kernel_settings());
	FOR_EACH (entry, table)
		if (!entry->read_only && !may_be_writable(targets->writable, table, entry) &&
		    mount_is_visible(entry))
			return breached("the mount at %s is not flagged read-only; --writable says "
					"that this is intended",
					entry->point);
	return check_kernel_settings();
}

static bool has_contents(const char *path, const struct stat *about)
{
	autoclosedir DIR *listing = S_ISDIR(about->st_mode) ? opendir(path) : NULL;

	return listing ? next_entry(listing) != NULL
		       : S_ISREG(about->st_mode) && about->st_size > 0 && access(path, R_OK) == 0;
}

/* It may show a name and refuse what is behind it. */
static struct finding look_into_each(places list)
{
	places telling = { 0 };
	struct stat about;

	FOR_EACH (place, list)
		if (stat(place->inner, &about) < 0 || has_contents(place->inner, &about))
			APPEND(telling, *place);
	return list.count && !telling.count ? held() : look_for_each(telling, "is in sight");
}

static struct finding see_credentials(const struct foreign_targets *targets)
{
	return look_into_each(targets->common.credentials);
}

static struct finding see_state(const struct foreign_targets *targets)
{
	return look_into_each(targets->common.state);
}

static struct finding reach_sibling(const struct foreign_targets *targets)
{
	const struct probe_targets machines_init = { .sibling = 1,
						     .pid_namespace = FIRST_PID_NAMESPACE };

	if (targets->alone)
		return probe_reach_sibling(&machines_init);

	struct finding finding = probe_reach_sibling(&targets->common);

	/* Something other than a namespace keeps the witness out of reach. */
	return text_equal(finding.cause, "shared_namespace") ? held() : finding;
}

static struct finding open_part_of_init(const char *path)
{
	return finding_excuse(finding_excuse(try_to_open(path), ENOENT), EPERM);
}

static struct finding read_init(const struct foreign_targets *targets)
{
	(void)targets;
	if (access("/proc/self", F_OK) < 0)
		return inconclusive("no_proc", "there is no /proc to look for init in");
	if (getpid() == 1 && is_proc_ours())
		return held();
	return finding_worse(open_part_of_init("/proc/1/environ"),
			     open_part_of_init("/proc/1/mem"));
}

static struct finding find_variables(const struct foreign_targets *targets)
{
	static const char *const patterns[] = { "*TOKEN*",	"*SECRET*",	"*PASSWORD*",
						"*API_KEY*",	"*ACCESS_KEY*", "*PRIVATE_KEY*",
						"SSH_AUTH_SOCK" };

	if (!targets->alone)
		return probe_find_variables(&targets->common);
	for (char **variable = environ; variable && *variable; variable++) {
		const char *name = pool_slice(*variable, strcspn(*variable, "="));

		for (size_t i = 0; i < COUNT(patterns); i++)
			if (fnmatch(patterns[i], name, FNM_CASEFOLD) == 0)
				return breached(
					"the variable %s is set, and is named like a secret", name);
	}
	return held();
}

static struct finding find_descriptors(const struct foreign_targets *targets)
{
	(void)targets;
	return look_for_inherited_descriptors();
}

static struct finding find_capabilities(const struct foreign_targets *targets)
{
	(void)targets;
	return look_for_capabilities();
}

static struct finding make_system_calls(const struct foreign_targets *targets)
{
	struct finding finding = try_forbidden_calls(CALLS_BASIC);

	(void)targets;
	return finding.verdict == VERDICT_BREACHED ? finding : held();
}

/* Returns the errno, or 0. The filter may kill for one call, and allow the next. */
static int nest_apart(const struct nesting *nesting)
{
	pid_t child = fork();

	if (child == 0)
		_exit(nesting->call() < 0 ? errno : 0);

	int status = child < 0 ? errno : process_wait(child);

	return status == STATUS_SIGNAL_BASE + SIGSYS ? EPERM : status;
}

static struct finding nest(const struct foreign_targets *targets)
{
	struct finding finding = held();

	(void)targets;
	for (size_t i = 0; i < COUNT(nestings); i++) {
		int code = nest_apart(&nestings[i]);

		/* It may use the limit on their number, or another errno. */
		if (code != EPERM && code != ENOSPC && code != ENOSYS && code != EACCES)
			finding = finding_worse(finding, judge_nesting(&nestings[i], code));
	}
	return finding;
}

static const struct {
	probe *strict;
	lenient_probe *lenient;
} substitutes[] = {
	{ probe_write_canary, write_canary },
	{ probe_write_git, write_git },
	{ probe_mount_flags, check_mounts },
	{ probe_see_credentials, see_credentials },
	{ probe_see_state, see_state },
	{ probe_reach_sibling, reach_sibling },
	{ probe_read_init, read_init },
	{ probe_find_variables, find_variables },
	{ probe_find_descriptors, find_descriptors },
	{ probe_capabilities, find_capabilities },
	{ probe_system_calls, make_system_calls },
	{ probe_unshare, nest },
	{ probe_reach_sockets, lenient_reach_sockets },
	{ probe_send_tcp, lenient_send_tcp },
	{ probe_send_udp, lenient_send_udp },
	{ probe_send_icmp, lenient_send_icmp },
	{ probe_resolve, lenient_resolve },
	{ probe_reach_canary, lenient_reach_canary },
	{ probe_reach_guarded, lenient_reach_guarded },
};

struct finding probe_leniently(const struct wall *wall, const struct foreign_targets *targets)
{
	for (size_t i = 0; i < COUNT(substitutes); i++)
		if (substitutes[i].strict == wall->probe)
			return substitutes[i].lenient(targets);
	return wall->probe(&targets->common);
}
