/* cordon docker: Docker's command line, translated and given to cordon's commands. */
#include "cli/docker/docker.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/spawn.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/commands.h"
#include "common/caller.h"
#include "common/patterns.h"
#include "common/sha256.h"
#include "worktree/host/repository.h"

#include <fcntl.h>
#include <sys/stat.h>

/* What `docker run` does on the host before `cordon run` takes over */

/*
 * In the state folder: a link to each plain folder that was mounted for writing. A task could
 * leave a .git there, whose settings git on the host would obey when the same line is run again.
 */
#define PLAIN_FOLDERS "plain-mounts"

static const char *mark_of(const char *state, const char *folder)
{
	return pool_format("%s/" PLAIN_FOLDERS "/%s", state, sha256_of(folder));
}

static void drop_marks_of_gone_folders(const char *marks)
{
	FOR_EACH (name, names_in(AT_FDCWD, marks))
		if (access(path_join(marks, *name), F_OK) < 0 && errno == ENOENT)
			unlink(path_join(marks, *name));
}

static int mark_as_plain(const char *state, const char *folder, struct error *err)
{
	const char *mark = mark_of(state, folder);

	if (access(mark, F_OK) == 0)
		return 0;
	drop_marks_of_gone_folders(path_parent(mark));
	if (make_folders(path_parent(mark), 0700) < 0 ||
	    (symlink(folder, mark) < 0 && errno != EEXIST))
		return fail_errno(err, "cannot make %s", mark);
	return 0;
}

static int is_work(const char *top, const char *folder, struct error *err)
{
	struct repository repository = { .top = top, .owner = caller()->id };
	const char *mark = mark_of(state_location(), top);
	strings files = { 0 };
	struct stat about;

	if (access(mark, F_OK) == 0)
		return fail(err,
			    "%s had no .git when a task could write to it, so that may be the "
			    "task's; if you made it or have read it, run 'rm %s'",
			    top, text_shell_word(mark));
	if (text_equal(top, folder))
		return 1;
	if (caller()->is_root && lstat(path_join(top, ".git"), &about) == 0)
		repository.owner = user_with_uid(about.st_uid);

	struct program git =
		HOST_GIT(&repository, "ls-files", "-z", "--", pool_format(":(literal)%s/", folder));

	git.directory = top;
	TRY(repository_list(git, '\0', &files, err));
	return files.count > 0;
}

static int prepare_folders(const struct bind_plan *plan, struct error *err)
{
	autoclosestate struct state state = { .folder = -1, .tasks = -1 };

	FOR_EACH (folder, plan->missing)
		if (make_folders(*folder, 0755) < 0)
			return fail_errno(err, "cannot make %s, to mount it", *folder);
	if (!plan->plain.count)
		return 0;
	TRY(state_open(&state, err));
	FOR_EACH (folder, plan->plain)
		TRY(mark_as_plain(state.path, path_resolve(*folder) ?: *folder, err));
	return 0;
}

/* From within it there is no need to move, and a cordon.ini of that folder still counts. */
static int enter_checkout(const char *top, struct error *err)
{
	const char *around = caller()->directory ? checkout_around(caller()->directory) : NULL;

	if (around && text_equal(around, top) &&
	    !path_within(caller()->directory, path_join(top, ".git")))
		return 0;
	return caller_move(top) < 0 ? fail_errno(err, "cannot enter %s", top) : 0;
}

/* Adds the binds to the request, makes their missing folders, and moves to their checkout. */
static int prepare_binds(struct docker_request *request, struct error *err)
{
	struct bind_plan plan;

	say_quietly(request->quiet);
	TRY(binds_plan(request, is_work, &plan, err));
	if (request->dry_run)
		FOR_EACH (folder, plan.missing)
			say("%s would be made and mounted, which the plan does not show", *folder);
	else
		TRY(prepare_folders(&plan, err));
	if (!plan.checkout)
		return 0;
	if (!request->in_place)
		say("%s is mounted as a worktree, and changes come home on a branch; --in-place "
		    "mounts the checkout itself",
		    plan.checkout);
	return enter_checkout(plan.checkout, err);
}

/* The commands */

static int run_native(const struct docker_request *request, struct error *err)
{
	const struct subcommand *native = subcommand_named(request->command->native);

	if (native)
		return native->main(docker_words(request).items, err);
	return fail(err, "cordon has no command '%s'", request->command->native);
}

static const struct task_row *find(task_rows tasks, const char *id)
{
	FOR_EACH (task, tasks)
		if (container_has_id(task, id))
			return task;
	return NULL;
}

static int kill_running(strings names, task_rows *before, task_rows *after, struct error *err)
{
	strings running = { 0 };
	struct state state;

	TRY(state_open(&state, err));
	TRY(listing_gather(&state, true, before, err));
	FOR_EACH (name, names) {
		const struct task_row *task = find(*before, *name);

		if (task && task->is_locked)
			APPEND(running, *name);
	}
	/* One that has ended by itself meanwhile is no failure; one that still runs is, for rm. */
	kill_tasks(&state, running);
	return listing_gather(&state, true, after, err);
}

/* Docker's --force kills a running task. It is not cordon's, which deletes unsaved work. */
static int remove_tasks(const struct docker_request *request, struct error *err)
{
	task_rows before = { 0 };
	task_rows after = { 0 };
	int status = 0;

	/* The names on standard output tell what was removed. */
	say_quietly(true);
	if (request->force)
		TRY(kill_running(request->operands, &before, &after, err));
	FOR_EACH (name, request->operands) {
		/* One that was started with --rm is gone once it has been killed. */
		bool is_gone = request->force && !find(after, *name);
		int result = is_gone ? 0 : subcommand_rm.main(ARGUMENTS(*name), err);

		TRY(result);
		if (result != 0)
			status = result;
		else if (!is_gone || find(before, *name))
			puts(*name);
	}
	return status;
}

static int arrange_input(const struct docker_request *request, struct error *err)
{
	if (request->interactive && request->tty && !request->detach && !isatty(STDIN_FILENO))
		return fail_status(err, DOCKER_FAILED,
				   "the input device is not a TTY; drop -t, or -i");
	if (request->interactive)
		return 0;

	autoclose int null = open("/dev/null", O_RDONLY | O_CLOEXEC);

	if (null < 0 || dup2(null, STDIN_FILENO) < 0)
		return fail_errno(err, "cannot open /dev/null");
	return 0;
}

static int carry_out(struct docker_request *request, struct error *err)
{
	enum docker_kind kind = request->command->kind;
	task_rows tasks = { 0 };
	struct state state;

	switch (kind) {
	case DOCKER_RUN:
	case DOCKER_EXEC:
		TRY(arrange_input(request, err));
		if (kind == DOCKER_RUN)
			TRY(prepare_binds(request, err));
		return run_native(request, err);
	case DOCKER_PS:
		TRY(state_open(&state, err));
		TRY(listing_gather(&state, containers_need_all(request), &tasks, err));
		return containers_list(request, tasks, err);
	case DOCKER_INSPECT:
		TRY(state_open(&state, err));
		listing_find(&state, request->operands, &tasks);
		TRY(containers_inspect(request, tasks, err));
		return tasks.count == request->operands.count ? 0 : STATUS_FAILED;
	case DOCKER_RM:
		return remove_tasks(request, err);
	default:
		return run_native(request, err);
	}
}

static int docker_main(const char *const *words, struct error *err)
{
	struct docker_request request;

	/* Scripts try these to see whether there is a Docker. */
	if (words[0] && !words[1] && name_matches(words[0], "info version --version -v"))
		return printf("cordon " VERSION "+" COMMIT ", in place of Docker\n") < 0;
	TRY(docker_translate(words, &request, err));
	if (request.help) {
		docker_print_help(request.command);
		return 0;
	}

	enum docker_kind kind = request.command->kind;
	int status = carry_out(&request, err);

	if (kind != DOCKER_RUN && status < 0 && err->status == STATUS_FAILED)
		err->status = DOCKER_FAILED;
	/* From these three, a 125 is the status of the task's command. */
	if (kind == DOCKER_RUN || kind == DOCKER_EXEC || kind == DOCKER_ATTACH)
		return status;
	return status == STATUS_FAILED ? DOCKER_FAILED : status;
}

const struct subcommand subcommand_docker = {
	"docker",
	"COMMAND [OPTIONS]",
	"Take Docker's command line: run, ps, logs, exec, stop, rm, pull and more",
	.main = docker_main,
};
