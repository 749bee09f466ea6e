/* git and the workspace, and at last a whole launch in a scratch repository. */
#include "cli/doctor/doctor.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/path.h"
#include "base/say.h"
#include "base/signals.h"
#include "base/text.h"
#include "common/remove.h"
#include "common/search_path.h"
#include "mounts/idmap.h"
#include "policy/parser.h"
#include "task/namespace_advice.h"
#include "task/run.h"
#include "task/snapshots/method.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define LEAST_GIT "2.34"
#define INSTALL_GIT "install git " LEAST_GIT " or later, and put it first on PATH"

static int run_git(const char *const *arguments, struct program_result *result, struct error *err)
{
	struct program git =
		repository_git(&(struct repository){ .owner = caller()->id }, arguments, NULL);

	git.directory = "/";
	git.time_limit = SECONDS(30);
	return program_run(git, result, err);
}

struct diagnosis check_git(void)
{
	struct program_result result;
	struct error err;

	if (run_git(ARGUMENTS("version"), &result, &err) < 0)
		return failure(failure_from(&err, NULL).detail, INSTALL_GIT);

	const char *version = text_after(text_trim(result.output), "git version ");
	const char *found = pool_format("%s is version %.40s", search_path_program("git"),
					version ? version : "unknown");

	if (!version || strverscmp(version, LEAST_GIT) < 0)
		return failure(found, INSTALL_GIT);
	return healthy(found);
}

struct diagnosis check_workspace(void)
{
	struct repository repository;
	struct error err;

	if (!caller()->directory)
		return failure("the current folder is gone", "change to one that exists");
	if (repository_find(&repository, &err) == 0)
		return healthy(pool_format("the repository %s", repository.top));
	if (!checkout_around(caller()->directory))
		return healthy("no repository here; start tasks in one, or with --in-place");
	/* Not failure_from(): git's own lines are joined as advice is. */
	return failure(pool_copy(err.text), "mend that, until 'git status' works in the checkout");
}

static int try_idmap(const char *path, struct error *err)
{
	struct mount_plan plan = { 0 };

	mount_plan_add(&plan, (struct mount_step){ MOUNT_SHARE, path, path, .idmapped = true });

	int result = idmap_prepare(&plan, identity_choose().host, err);

	idmap_release(&plan);
	return result < 0 && err->code != EINVAL ? namespace_advise(err) : result;
}

struct diagnosis check_idmap(void)
{
	const char *checkout = caller()->directory ? checkout_around(caller()->directory) : NULL;
	struct error err;

	if (!caller()->is_root)
		return healthy("only root needs idmapped mounts");

	const char *scratch = doctor_scratch(&err);
	int result = scratch ? try_idmap(scratch, &err) : -1;

	if (scratch)
		rmdir(scratch);
	if (result < 0)
		error_prefix(&err, "for the state folder %s", state_location());
	if (result < 0 || (checkout && try_idmap(checkout, &err) < 0))
		return failure_from(&err, "run cordon as an ordinary user");
	return healthy(checkout ? "the state folder and the checkout can be idmapped"
				: "the state folder can be idmapped");
}

static bool can_share_blocks(const char *folder)
{
	autoclose int one = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	autoclose int other = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

	return one >= 0 && other >= 0 && ioctl(other, FICLONE, one) == 0;
}

struct diagnosis check_snapshots(void)
{
	struct error err;
	const char *scratch = doctor_scratch(&err);

	if (!scratch)
		return failure_from(&err, "set CORDON_STATE_DIR to a folder of your own");

	bool has_reflinks = can_share_blocks(scratch);

	if (overlay_try(scratch, &err) == 0)
		return healthy("overlay: a task starts on one without a copy");
	return healthy(
		pool_format("%s: each task gets its own, as the state folder cannot carry an "
			    "overlay (%s)",
			    has_reflinks ? "reflink" : "copy", err.text));
}

static int rehearse_in(const char *scratch, struct findings *findings, struct error *err)
{
	const char *repository = path_join(scratch, "repository");
	const struct policy_parser defaults = parser_defaults();
	struct state state;

	TRY(run_git(ARGUMENTS("init", "--quiet", "--template=", repository), NULL, err));
	if (caller_move(repository) < 0 ||
	    setenv("CORDON_STATE_DIR", path_join(scratch, "state"), 1) < 0)
		return fail_errno(err, "cannot move into %s", scratch);
	TRY(state_open(&state, err));
	return run_rehearse(&defaults.policy, &defaults.invocation, &state, findings, err);
}

static struct diagnosis judge_walls(const struct findings *findings)
{
	json_auto_t *details = findings_details(findings);
	strings open = { 0 };
	size_t tried = 0;

	for (size_t i = 0; i < WALL_COUNT; i++) {
		tried += findings->of[i].verdict == VERDICT_HELD;
		if (json_object_get(details, walls[i].name))
			APPEND(open, pool_format("%s %s: %s", walls[i].name,
						 finding_verdict(&findings->of[i]),
						 findings->of[i].detail));
	}
	if (findings_block(findings))
		return failure(
			text_join(open, "; "),
			"remove what let that through, or a run will drain the queue; 'cordon "
			"walls' says what each wall blocks");
	return healthy(
		pool_format("built them for a scratch repository, and all %zu probes held", tried));
}

struct diagnosis check_walls(void)
{
	struct findings findings;
	struct error err;
	/* From here on, so that Ctrl-C leaves no folder behind. */
	const char *scratch = signals_watch(&err) < 0 ? NULL : doctor_scratch(&err);
	int result = scratch ? rehearse_in(scratch, &findings, &err) : -1;

	if (scratch && remove_tree(AT_FDCWD, scratch) < 0)
		complain("cannot remove %s: %s", scratch, strerror(errno));
	if (result == 0)
		return judge_walls(&findings);
	/* A signal says nothing about the machine. */
	if (err.status > STATUS_SIGNAL_BASE)
		exit(err.status);
	if (err.step[0])
		error_prefix(&err, "%s", err.step);
	return failure_from(&err,
			    "something around cordon forbids that step: look for a container, "
			    "a system call filter or a security module");
}
