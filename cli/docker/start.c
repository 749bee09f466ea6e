/*
 * `docker start` and `restart`. Each start is a `run` of the line that the container was made with,
 * so every flag is checked again, and the policy files and the mounts are taken as they are now.
 */
#include "cli/docker/life.h"

#include "base/path.h"
#include "base/say.h"
#include "base/signals.h"
#include "base/spawn.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/docker/status.h"
#include "cli/outcome.h"
#include "common/string_list.h"
#include "policy/variables.h"
#include "task/run.h"
#include "task/running.h"

#include <unistd.h>

/* For the reaper or a `docker cp` that has a stopped container for a moment. */
#define LOCK_WAIT SECONDS(30)

enum { LOOK_PAUSE = 10 };

/* A container as it was found. The launch takes its lock, and sees that it is still so. */
struct found {
	struct container_line line;
	struct container_order order;
	json_t *described;
	bool is_running;
};

static void found_end(struct found *found)
{
	json_decref(found->described);
}

/* Returns 1 if it runs, and 0 once its last run is wound up and nobody else has it. */
static int await_turn(struct task *task, struct error *err)
{
	for (int64_t deadline = clock_now() + LOCK_WAIT;; poll(NULL, 0, LOOK_PAUSE)) {
		int is_running = task_await_running(task, err);

		if (is_running)
			return is_running;
		if (!task_is_locked(task) || clock_now() > deadline)
			break;
	}
	/* If its supervisor was killed. The launch says so if that has not helped. */
	if (!task_is_finished(task) && !task->record.unstarted)
		outcome_await(task, IGNORED);
	return 0;
}

static int find(const char *name, struct found *found, struct error *err)
{
	autoclosestate struct state state = { .folder = -1, .tasks = -1 };
	autoclosetask struct task task = TASK_CLOSED;

	TRY(state_open(&state, err));
	TRY(task_find(&state, name, &task, err));

	int is_running = await_turn(&task, err);

	TRY(is_running);
	if (is_running && task.record.paused)
		return fail(err, "cannot start %s, as it is paused; try unpause instead",
			    task.name);
	if (task.record.discarded)
		return task_fail_missing(name, err);
	found->is_running = is_running;
	found->described = json_deep_copy(task.record.container);
	found->order = (struct container_order){ .name = task.name,
						 .last_run = task.record.run_id,
						 .has_worktree = task_has_worktree(&task) };
	return is_running ? 0 : container_load(&task, &found->line, err);
}

static int check_nothing_lacks(const struct docker_request *asked, const struct found *found,
			       struct error *err)
{
	const char *name = found->order.name;

	FOR_EACH (option, found->line.lacking) {
		if (!text_equal(*option, "upstream-proxy"))
			return fail(err, "the --%s of %s read a pipe; make a new container",
				    *option, name);
		if (!request_value(asked, *option) && !asked->order.visit)
			return fail(err,
				    "the --%s of %s had a password, which is not stored; give "
				    "that flag again",
				    *option, name);
	}
	FOR_EACH (variable, found->line.withheld)
		if (!getenv(*variable) && !asked->order.visit)
			return fail(
				err,
				"the variable %s of %s held a secret, and is not stored; export "
				"it again",
				*variable, name);
	return 0;
}

static strings words_for_run(const struct docker_request *asked, const struct found *found)
{
	const struct container_line *line = &found->line;
	const char *proxy = request_value(asked, "upstream-proxy");
	strings words = CONCAT(ARGUMENTS("run"), line->flags.items);

	FOR_EACH (variable, CONCAT(line->environment.items, line->withheld.items))
		strings_extend(&words, ARGUMENTS("--env", *variable));
	/* The very word, from which the run wipes the password. */
	if (proxy)
		strings_extend(&words, ARGUMENTS("--upstream-proxy", proxy));
	if (found->order.has_worktree)
		APPEND(words, "--in-place=false");
	if (!asked->interactive)
		APPEND(words, asked->attach ? "--interactive=false" : "--detach");
	return CONCAT(words.items,
		      ARGUMENTS("--", text_after(line->digest, "folder:") ?: line->digest),
		      line->command.items);
}

static int run_again(const struct docker_request *asked, const struct found *found,
		     struct error *err)
{
	const char *restart_of = request_value(asked, "restart-of");
	struct docker_request request;

	TRY(check_nothing_lacks(asked, found, err));
	FOR_EACH (variable, found->line.suspects)
		TRY(variable_file_check_line(*variable, err));
	caller_pretend(found->line.directory);
	TRY(docker_translate(words_for_run(asked, found).items, &request, err));
	if (request.help)
		return fail(err, "the stored line of %s is damaged", found->order.name);
	caller_move_near(found->line.directory);
	request.order.line.image = found->line.image;
	request.order.name = found->order.name;
	request.order.last_run = restart_of ?: found->order.last_run;
	request.order.has_worktree = found->order.has_worktree;
	request.order.is_restart = restart_of != NULL;
	request.order.visit = asked->order.visit;
	request.quiet |= asked->order.visit != NULL;
	return container_launch(&request, found->described, err);
}

static int start(const struct docker_request *asked, const char *name, struct error *err)
{
	__attribute__((cleanup(found_end))) struct found found = { 0 };

	TRY(find(name, &found, err));
	if (!found.is_running)
		return run_again(asked, &found, err);
	if (!asked->attach && !asked->interactive)
		return puts(found.order.name) < 0;
	return subcommand_attach.main(
		ARGUMENTS(asked->interactive ? "--no-stdin=false" : "--no-stdin", found.order.name),
		err);
}

int container_visit(const char *name, const struct visit *visit, struct error *err)
{
	__attribute__((cleanup(found_end))) struct found found = { 0 };

	TRY(find(name, &found, err));
	if (found.is_running)
		return fail(err, "%s has been started meanwhile; try again", name);
	return run_again(&(struct docker_request){ .order.visit = visit }, &found, err);
}

/* A process has one run in it. The container's supervisor, a child of that one, ends here too. */
static int start_in_child(const struct docker_request *asked, const char *name, struct error *err)
{
	fflush(stdout);

	pid_t child = fork();

	if (child < 0)
		return fail_errno(err, "cannot start %s", name);
	if (child > 0)
		return process_wait(child);

	int status = start(asked, name, err);

	if (status < 0)
		complain_of(err);
	fflush(stdout);
	_exit(status < 0 ? err->status ?: STATUS_FAILED : status);
}

/* A wall that failed keeps its status. */
static int start_each(const struct docker_request *asked, strings names, struct error *err)
{
	int worst = 0;

	FOR_EACH (name, names) {
		int status = start_in_child(asked, *name, err);

		TRY(status);
		if (status && worst != STATUS_WALL_OPEN)
			worst = status == STATUS_WALL_OPEN ? status : DOCKER_FAILED;
	}
	return worst;
}

int containers_start(struct docker_request *request, struct error *err)
{
	if (!request->attach && !request->interactive)
		return start_each(request, request->operands, err);
	if (request->operands.count > 1)
		return fail(err, "-a and -i are for one container at a time");
	return start(request, request->operands.items[0], err);
}

int containers_restart(struct docker_request *request, struct error *err)
{
	strings startable = { 0 };
	strings stopped = { 0 };
	struct state state;

	TRY(state_open(&state, err));
	/* First, so that none is stopped that is known not to start. */
	FOR_EACH (name, request->operands) {
		autoclosetask struct task task = TASK_CLOSED;
		struct found found = { .order.name = *name };

		if (task_find(&state, *name, &task, err) < 0 ||
		    container_load(&task, &found.line, err) < 0 ||
		    check_nothing_lacks(request, &found, err) < 0)
			complain_of(err);
		else
			APPEND(startable, task.name);
	}
	TRY(stop_for_restart(CONCAT(request->words.items, ARGUMENTS("--")).items, startable,
			     &stopped, err));
	return start_each(request, stopped, err)
		       ?: stopped.count == request->operands.count ? 0
								   : DOCKER_FAILED;
}

void container_await_restart(strings variables)
{
	const struct task *task = run_supervised();

	/* One that `docker restart` has stopped has no wait, and is started by that. */
	if (!task || !container_is_restarting(&task->record) || task->record.cause == CAUSE_STOPPED)
		return;
	fflush(stdout);

	pid_t child = fork();

	if (child < 0)
		complain("cannot have %s started again: %s", task->name, strerror(errno));
	if (child != 0)
		return;

	const char *const *words = ARGUMENTS("cordon", "docker", "start", "--restart-of",
					     task->record.run_id, task->name);
	int64_t left = task->record.restart_due - clock_calendar();

	APPEND(variables, pool_format("CORDON_STATE_DIR=%s", task->state->path));
	signals_reset();
	if (process_detach(NULL, 0) == 0 && poll(NULL, 0, left > 0 ? (int)left : 0) == 0)
		execve("/proc/self/exe", (char *const *)words, (char *const *)variables.items);
	_exit(STATUS_FAILED);
}
