#include "task/sandbox.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/process.h"
#include "base/text.h"
#include "common/units.h"
#include "launcher/keyring.h"
#include "mounts/idmap.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define WALLS_WAIT MINUTES(2)

/* Returns only in the caller. */
static int spawn_init(const struct plan *plan, const struct job *job, int control, pid_t *init,
		      struct error *err)
{
	/* init makes the other namespaces itself, as they take long and need not hold us up. */
	pid_t made = (pid_t)syscall(
		SYS_clone, CLONE_NEWUSER | CLONE_NEWPID | CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);

	if (made == 0)
		init_main(plan, job, control);
	if (made < 0)
		return fail_over_identity(err, "cannot create a user namespace");
	*init = made;
	return 0;
}

static int fail_over_namespaces(struct error *err)
{
	return fail_over_identity(err, "cannot create the task's namespaces");
}

/* In this order, since init is closed to others as soon as it has taken its ids. */
static int join_and_release(const struct sandbox *sandbox, struct error *err)
{
	autoclose int handle = process_open(sandbox->init);

	if (handle < 0 || setns(handle, CLONE_NEWUSER) < 0)
		return fail_over_namespaces(err);
	if (channel_send(sandbox->control, "", 1) < 0)
		return fail_errno(err, "cannot tell init that its ids are mapped");
	return 0;
}

static int provide_network(const struct plan *plan, const struct job *job, int control,
			   struct error *err)
{
	autoclose int network =
		unshare(CLONE_NEWNET) < 0 ? -1 : open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);

	STEP("namespaces", network < 0 ? fail_over_namespaces(err) : 0);
	TRY(netns_build(&plan->network, job->handover, err));
	if (channel_send_fds(control, &network, 1) < 0)
		return fail_errno(err, "cannot hand init its network");
	return 0;
}

static int lay_foundations(const struct plan *plan, const struct job *job, int inner_end,
			   struct sandbox *sandbox, struct error *err)
{
	/* A stranger has a quota of keys to itself, and its init makes a keyring. */
	if (!plan->identity.stranger)
		STEP("identity", keyring_join_empty(err));
	STEP("namespaces", spawn_init(plan, job, inner_end, &sandbox->init, err));
	STEP("identity", identity_map(&plan->identity, sandbox->init, err));
	STEP("namespaces", join_and_release(sandbox, err));
	STEP("network", provide_network(plan, job, sandbox->control, err));
	return 0;
}

/*
 * The founder borrows our memory, makes init a child of ours, and builds the network while init
 * builds the mounts. The supervisor cannot do that itself: it needs the caller's keyring for git,
 * and could never leave the task's user namespace again.
 */
static int run_founder(const struct plan *plan, const struct job *job, struct sandbox *sandbox,
		       struct error *err)
{
	autoclose int inner_end = -1;
	sigset_t stops;
	sigset_t before;

	if (channel_open(&sandbox->control, &inner_end) < 0)
		return fail_errno(err, "cannot make a channel to init");
	/* Ctrl-Z would stop it alone, and leave us waiting where no signal gets through. */
	sigemptyset(&stops);
	sigaddset(&stops, SIGTSTP);
	sigaddset(&stops, SIGTTIN);
	sigaddset(&stops, SIGTTOU);
	sigprocmask(SIG_BLOCK, &stops, &before);

	/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	pid_t founder = vfork();

	if (founder == 0)
		_exit(lay_foundations(plan, job, inner_end, sandbox, err) < 0 ? STATUS_FAILED : 0);
	/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */

	int status = founder < 0 ? -1 : process_wait(founder);

	sigprocmask(SIG_SETMASK, &before, NULL);
	if (status != 0 && status != STATUS_FAILED)
		return fail(err, "cannot start init; is a limit on processes reached?");
	return status == 0 ? 0 : -1;
}

static int prepare_and_found(struct plan *plan, const struct job *job, struct sandbox *sandbox,
			     struct error *err)
{
	if (plan->identity.stranger && idmap_prepare(&plan->mounts, plan->identity.host, err) < 0) {
		error_name_step(err, "idmap");
		return err->code == EINVAL ? -1 : identity_explain(err);
	}
	STEP("namespaces", run_founder(plan, job, sandbox, err));
	return 0;
}

int sandbox_start(struct plan *plan, const struct job *job, struct sandbox *sandbox,
		  struct error *err)
{
	int result = prepare_and_found(plan, job, sandbox, err);

	idmap_release(&plan->mounts);
	/* If init has given up already, its reason is the true one. */
	if (result < 0 && sandbox->init > 0 &&
	    poll(&(struct pollfd){ .fd = sandbox->control, .events = POLLIN }, 1, 0) == 1)
		return sandbox_await_walls(sandbox, err) < 0 ? -1 : fail(err, "init is confused");
	return result;
}

int sandbox_await_walls(const struct sandbox *sandbox, struct error *err)
{
	if (poll(&(struct pollfd){ .fd = sandbox->control, .events = POLLIN }, 1, WALLS_WAIT) != 1)
		error_set(err, STATUS_FAILED, 0,
			  "the walls did not go up within %s; is a mount stalled?",
			  text_from_duration(WALLS_WAIT));
	else if (channel_receive(sandbox->control, err, sizeof *err) < 0)
		error_set(err, STATUS_FAILED, 0, "init ended before the walls stood");
	error_end_texts(err);
	if (err->status == 0)
		return 0;
	error_name_step(err, "init");
	return -1;
}

void sandbox_signal(const struct sandbox *sandbox, int number)
{
	if (number == SIGKILL && sandbox->init > 0)
		kill(sandbox->init, SIGKILL);
	else
		channel_send(sandbox->control, &number, sizeof number);
}

int sandbox_wait(struct sandbox *sandbox)
{
	int wait_status;
	bool ended = wait4(sandbox->init, &wait_status, 0, &sandbox->usage) > 0;

	sandbox->init = 0;
	close_fd(&sandbox->control);
	return ended ? process_status(wait_status) : STATUS_FAILED;
}

void sandbox_kill(struct sandbox *sandbox)
{
	process_end(&sandbox->init);
	close_fd(&sandbox->control);
}
