/* cordon cp: takes a file or a folder out of a task's worktree or home, or puts one in. */
#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/cp_in.h"
#include "common/fate.h"
#include "task/work/work.h"
#include "worktree/host/copy.h"

#include <sys/stat.h>

/* `folder` gets the part of the task's folder that has the path `whole`, and `below` the rest. */
static int locate(const struct task *task, const char *wanted, const char **whole,
		  const char **folder, const char **below, struct error *err)
{
	const char *home = task->record.home;
	const char *in_home = text_equal(wanted, "~") ? "" : text_after(wanted, "~/");
	const char *workspace = task->record.workspace;
	struct worktree worktree = { .source.top = workspace ? workspace : home };

	if (task_has_worktree(task) || !home)
		TRY(work_recall(task, &worktree, err));

	const char *path =
		in_home && home ? path_tidy(in_home, home) : path_tidy(wanted, worktree.source.top);
	bool is_homes = home && path_within(path, home) &&
			(!workspace || !path_within(path, worktree.source.top) ||
			 path_beneath(home, worktree.source.top));

	const char *in_git_dir = path_below(path, path_join(worktree.source.top, ".git"));

	*whole = path;
	*folder = is_homes ? TASK_HOME : "worktree";
	*below = path_below(path, is_homes ? home : worktree.source.top);
	/* As the lists of what is unsaved name it. */
	if (!is_homes && in_git_dir && in_git_dir[0]) {
		*folder = "git";
		*below = in_git_dir;
		return 0;
	}
	if (!*below)
		return fail(err, "%s is outside the task's worktree, %s, and its home", path,
			    worktree.source.top);
	/* For its message: in place, the files are in the workspace. */
	return is_homes ? 0 : work_recall(task, &worktree, err);
}

static int copy_from(const struct task *task, const char *wanted, const char *target,
		     struct error *err)
{
	const char *path;
	const char *folder;
	const char *below;

	TRY(locate(task, wanted, &path, &folder, &below, err));

	/* A layer's git directory was copied, and lies beneath nothing. */
	const struct underlay underlay =
		text_equal(folder, "git") ? (struct underlay){ 0 } : work_underlay(task);
	autoclosestack struct stack top = { 0 };
	bool is_slim = task->record.slim && !text_equal(folder, TASK_HOME);

	if (S_ISDIR(file_mode(AT_FDCWD, target, 0)))
		target = path_join(target, path_name(path));

	int result = underlay_open(&underlay, task->path, folder, &top) < 0 || top.folders[0] < 0
			     ? fail_errno(err, "cannot open %s/%s", task->path, folder)
			     : copy_out(&top, below[0] ? below + 1 : ".", target, err);

	if (is_slim && result < 0)
		return fail_advising(err, "the task is slimmed, so only its output is left; what "
					  "git tracks is on its branch");
	if (is_slim && S_ISDIR(file_mode(AT_FDCWD, target, 0)))
		complain("%s is slimmed, so that is its output alone; what git tracks is on its "
			 "branch",
			 task->name);
	return result;
}

/* The TASK of TASK:PATH, or NULL if the operand can only be a path. */
static const char *task_in(const char *operand)
{
	const char *name = pool_slice(operand, strcspn(operand, ":"));

	return strchr(operand, ':') && !strchr(name, '/') ? name : NULL;
}

static int cp_main(const char *const *words, struct error *err)
{
	autoclosetask struct task task = TASK_CLOSED;
	strings operands = { 0 };
	struct state state;

	TRY(subcommand_parse_task(&subcommand_cp, NULL, words, 2, 2, &operands, err));

	const char *source = operands.items[0];
	const char *target = operands.items[1];

	if (!task_in(source) && !task_in(target))
		return fail(err,
			    "write 'cordon cp TASK:PATH DEST', or 'cordon cp SOURCE TASK:PATH'");
	TRY(state_open(&state, err));
	if (task_in(source) && task_find(&state, task_in(source), &task, err) == 0)
		return copy_from(&task, strchr(source, ':') + 1, target, err);
	/* A file can have a colon in its name too. */
	if (task_in(source) && (!task_in(target) || !file_exists(AT_FDCWD, source)))
		return -1;
	task_close(&task);
	TRY(task_find(&state, task_in(target), &task, err));
	return cp_in(&task, source, strchr(target, ':') + 1, err);
}

const struct subcommand subcommand_cp = {
	"cp",
	"TASK:PATH DEST | SOURCE TASK:PATH",
	"Copy a file or folder out of a task's workspace or home, or into it",
	no_options,
	cp_main,
	.examples = "cordon cp fix:dist/app.tar .\tout of a task\n"
		    "cordon cp spec.md fix:docs/\tinto it",
};
