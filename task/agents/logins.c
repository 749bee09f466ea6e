#include "task/agents/logins.h"

#include "base/cleanup.h"
#include "base/process.h"
#include "base/say.h"
#include "base/spawn.h"
#include "base/text.h"
#include "common/child.h"
#include "common/patterns.h"
#include "common/string_list.h"
#include "policy/plan/environment.h"
#include "task/run.h"

#include <sys/file.h>
#include <sys/param.h>

/* With less left, the launch waits for the refresh. */
#define TOO_STALE MINUTES(6)
/* Often, as the clock of deadlines stands still while the machine sleeps. */
#define LOOK_EVERY SECONDS(10)
#define RETRY_MOST MINUTES(30)

static struct spawn own_command(strings words)
{
	strings variables = CONCAT((const char *const *)environ);

	/* It may be relative, and this process may have moved since. */
	environment_set(&variables, pool_format("CORDON_STATE_DIR=%s", state_location()));
	return (struct spawn){ .file = "/proc/self/exe",
			       .arguments = CONCAT(ARGUMENTS("cordon", "login"), words.items).items,
			       .environment = variables.items };
}

static struct spawn refresh_command(struct login login)
{
	strings words = CONCAT(ARGUMENTS("--quiet", "--refresh"));

	if (login.repository)
		APPEND(words, pool_format("--of=%s", login.repository));
	APPEND(words, login.agent->name);
	return own_command(words);
}

static int64_t time_left(struct login login)
{
	json_auto_t *fields = login_read(login.agent, login.folder);

	return login_time_left(login.agent, fields);
}

/* Whoever has the lock does that when they are done. */
static int publish(struct login login, struct error *err)
{
	autoclose int lock = login_lock(login, "lock", LOCK_EX | LOCK_NB);

	return lock < 0 ? 0 : login_publish(login, err);
}

/* With the flags by which this run finds the agent. A policy file's may be a repository's. */
static int lead_through(const struct run *run, const struct agent *agent, struct error *err)
{
	strings words = { 0 };

	FOR_EACH (given, run->invocation.line.given)
		if (given->option && name_matches(given->option->name, "image platform ro"))
			APPEND(words, pool_format("--%s=%s", given->option->name, given->value));
	APPEND(words, agent->name);

	struct spawn login = own_command(words);

	login.fds = (const int[]){ STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO };
	login.fd_count = 3;
	login.keeps_session = true;
	say("%s has no login yet; this one will serve all your repositories", agent->name);

	pid_t child = spawn(&login, err);

	TRY(child);
	if (process_wait(child) != 0)
		return fail(err,
			    "%s did not start, for want of a login or an API key; 'cordon run "
			    "--profile "
			    "%s -- %s' starts it without",
			    agent->name, agent->name, agent->name);
	return 0;
}

static int provide(struct run *run, const struct agent *agent, struct error *err)
{
	const char *repository = workspace_identity(run->workspace);
	struct login login = login_choose(&run->state, agent, &run->policy, repository);

	if (!login.agent && !agent_has_key(&run->policy, agent->keys) && run->command[0] &&
	    agent == agent_named(basename(run->command[0]))) {
		if (run->default_agent && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) &&
		    !run->invocation.detach)
			TRY(lead_through(run, agent, err));
		else
			say("%s has no login and no API key; 'cordon login %s' makes one for all "
			    "your "
			    "repositories",
			    agent->name, agent->name);
		login = login_choose(&run->state, agent, &run->policy, repository);
	}
	if (!login.agent)
		return 0;
	APPEND(run->logins.logins, login);
	if (time_left(login) < TOO_STALE && !run->policy.network.none) {
		struct spawn refresh = refresh_command(login);

		refresh.fds = (const int[]){ -1, -1, STDERR_FILENO };
		refresh.fd_count = 3;
		say("refreshing the login of %s", agent->name);

		pid_t child = spawn(&refresh, err);

		TRY(child);
		/* If it fails it says so. The task may have other work than the agent's. */
		process_wait(child);
		run->logins.retry_due = clock_now() + LOOK_EVERY;
	}
	return publish(login, err);
}

int agent_provide_logins(struct run *run, struct error *err)
{
	if (run->policy.login_home)
		return 0;
	FOR_EACH (agent, agents_to_set_up(&run->policy))
		TRY(provide(run, *agent, err));
	if (run->policy.network.none)
		run->logins.logins.count = 0;
	return 0;
}

/* It is no child of the supervisor's, so the end of the task cannot lose a new refresh token. */
static int refresh_in_background(struct login login, struct error *err)
{
	const struct spawn refresh = refresh_command(login);

	TRY(process_detach(NULL, 0));
	return spawn(&refresh, err);
}

static void look(struct login_watch *watch)
{
	POOL_SCOPE;
	bool may_retry = clock_now() >= watch->retry_due;
	bool is_any_stale = false;
	struct error ignored = { 0 };

	FOR_EACH (login, watch->logins) {
		bool is_stale = time_left(*login) < LOGIN_REFRESH_BEFORE;

		publish(*login, &ignored);
		if (is_stale && may_retry)
			IN_CHILD("the refresh", refresh_in_background(*login, &ignored), &ignored);
		is_any_stale |= is_stale;
	}
	if (!is_any_stale) {
		watch->retry_wait = 0;
	} else if (may_retry) {
		watch->retry_wait = MIN(2 * watch->retry_wait + LOOK_EVERY, RETRY_MOST);
		watch->retry_due = clock_now() + watch->retry_wait;
	}
}

int64_t login_watch_serve(struct login_watch *watch)
{
	if (!watch->logins.count)
		return NO_DEADLINE;
	if (clock_now() >= watch->due) {
		look(watch);
		watch->due = clock_now() + LOOK_EVERY;
	}
	return watch->due;
}
