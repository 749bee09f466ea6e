/*
 * cordon-walls builds one sandbox from a plan. This is its setup process, which stays outside the
 * PID namespace and lasts for a moment. It clones init, maps init's ids, and builds the network
 * while init builds the mounts. init is made a child of the supervisor, which waits for it.
 */
#include "base/channel.h"
#include "base/cleanup.h"
#include "base/process.h"
#include "base/say.h"
#include "base/signals.h"
#include "launcher/inside.h"
#include "launcher/keyring.h"
#include "mounts/idmap.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

struct setup {
	struct plan plan;
	struct descriptors fds;
	pid_t init;
	int to_init;
};

/* init makes the other namespaces itself, as they take long and need not hold us up. */
static int clone_init(struct setup *setup, struct error *err)
{
	autoclose int to_setup = -1;

	if (channel_open(&setup->to_init, &to_setup) < 0)
		return fail_errno(err, "cannot make a channel to init");

	pid_t init = (pid_t)syscall(
		SYS_clone, CLONE_NEWUSER | CLONE_NEWPID | CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);

	if (init == 0)
		init_main(&setup->plan, &setup->fds, to_setup);
	if (init < 0)
		return fail_errno(err, "cannot create a user namespace");
	setup->init = init;
	return 0;
}

static int start_init(struct setup *setup, struct error *err)
{
	const struct identity *identity = &setup->plan.identity;

	/* So that a task's `kill -1` does not end the parents of its execs, which inherit this. */
	STEP("init", signals_watch(err));
	STEP("init", plan_read(setup->fds.of[FD_ORDER], &setup->plan, err));
	FOR_EACH (step, setup->plan.mounts.steps)
		if (step->is_layered)
			step->tree = take_fd(&setup->fds.of[FD_OVERLAY]);
	/* A mount can hold a descriptor until all are made. init goes back to the caller's limit.
	 */
	if (getrlimit(RLIMIT_NOFILE, &setup->plan.limits.callers_files) < 0)
		return fail_errno(err, "cannot read the limit on open files");
	process_allow_many_files();
	/* An unmapped uid has a quota of keys to itself, and its init makes a keyring. */
	if (identity->is_unmapped)
		STEP("idmap", idmap_prepare(&setup->plan.mounts, identity->host, err));
	else
		STEP("identity", keyring_join_empty(err));
	STEP("namespaces", clone_init(setup, err));
	return 0;
}

/* In this order, since init is closed to others as soon as it has taken its ids. */
static int join_and_release(const struct setup *setup, struct error *err)
{
	autoclose int handle = process_open(setup->init);

	if (handle < 0 || setns(handle, CLONE_NEWUSER) < 0)
		return fail_errno(err, "cannot create the task's namespaces");
	if (channel_send(setup->to_init, "", 1) < 0)
		return fail_errno(err, "cannot tell init that its ids are mapped");
	return 0;
}

static int provide_network(const struct setup *setup, struct error *err)
{
	autoclose int network =
		unshare(CLONE_NEWNET) < 0 ? -1 : open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);

	STEP("namespaces",
	     network < 0 ? fail_errno(err, "cannot create the task's namespaces") : 0);
	TRY(netns_build(&setup->plan.network, setup->fds.of[FD_NETWORK], err));
	if (channel_send_fds(setup->to_init, &network, 1) < 0)
		return fail_errno(err, "cannot hand init its network");
	return 0;
}

static int assist_init(const struct setup *setup, struct error *err)
{
	STEP("identity", identity_map(&setup->plan.identity, setup->init, err));
	STEP("namespaces", join_and_release(setup, err));
	STEP("network", provide_network(setup, err));
	return 0;
}

int main(int argc, char **argv)
{
	static struct setup setup;
	struct error err = { 0 };

	(void)argv;
	prctl(PR_SET_NAME, WALLS_PROGRAM, 0, 0, 0);
	if (argc > 1 || getauxval(AT_SECURE) ||
	    descriptors_receive(SETUP_CHANNEL, &setup.fds) < 0) {
		/* That is how a supervisor that needs no sandbox after all sends it away. */
		if (errno != EPIPE)
			complain("cordon-walls is for cordon to start, and never setuid; use "
				 "'cordon run'");
		_exit(STATUS_FAILED);
	}

	int result = start_init(&setup, &err);

	if (channel_send(SETUP_CHANNEL, &setup.init, sizeof setup.init) < 0)
		_exit(STATUS_FAILED);
	/* A step that succeeds may have noted a failure that it then got around. */
	if (result == 0 && assist_init(&setup, &err) == 0)
		err = (struct error){ 0 };
	_exit(channel_send(SETUP_CHANNEL, &err, sizeof err) < 0 ? STATUS_FAILED : err.status);
}
