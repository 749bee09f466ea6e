/*
 * A running task gets the copy through its own mounts, as if it had written it. In one that has
 * ended, the work is saved again afterwards, as it is after --resume.
 */
#include "cli/cp_in.h"

#include "base/files.h"
#include "base/path.h"
#include "base/signals.h"
#include "base/text.h"
#include "cli/cp_host.h"
#include "common/fate.h"
#include "policy/plan/credentials.h"
#include "task/own_mounts.h"
#include "task/running.h"
#include "task/work/copied_in.h"
#include "task/work/import.h"
#include "task/work/work.h"
#include "worktree/host/copy_in.h"

struct transfer {
	const char *source; /* with no link in it */
	const char *name;   /* that it gets in a folder; NULL if its entries go there */
	bool is_folder;
	const char *path; /* inside */
	bool wants_folder;
	bool is_homes;
	struct copy_in copy;
};

static int find_source(const char *given, struct transfer *transfer, struct error *err)
{
	const char *spelled = given[0] == '/' ? given : path_join(caller()->directory, given);
	const char *last = strrchr(spelled, '/') + 1;

	if (!path_resolve(given))
		return fail_errno(err, "cannot find %s", given);
	TRY(cp_resolve(spelled, &transfer->source, err));

	mode_t mode = file_mode(AT_FDCWD, transfer->source, 0);

	if (!S_ISDIR(mode) && !S_ISREG(mode))
		return fail(err, "%s is neither a file nor a folder", given);
	if (strcasestr(path_join(transfer->source, ""), "/.git/"))
		return fail(err, "%s is a part of a git directory, which is never copied", given);
	transfer->is_folder = S_ISDIR(mode);
	if (!text_equal(last, ".") && !text_equal(last, ".."))
		transfer->name = path_name(path_tidy(spelled, "/"));
	return 0;
}

static int find_place(const struct task *task, const char *wanted, struct transfer *transfer,
		      struct error *err)
{
	const char *home = task->record.home;
	const char *workspace = task->record.workspace;
	const char *in_home = text_equal(wanted, "~") ? "" : text_after(wanted, "~/");

	if (!home && (in_home || !workspace))
		return fail(err, "%s keeps no home to copy into", task->name);
	transfer->path = in_home ? path_tidy(pool_format("./%s", in_home), home)
				 : path_tidy(wanted, workspace ?: home);
	transfer->wants_folder = text_ends_with(wanted, "/") || text_ends_with(wanted, "/.");
	transfer->is_homes = home && path_within(transfer->path, home) &&
			     (!workspace || !path_within(transfer->path, workspace) ||
			      path_beneath(home, workspace));
	transfer->copy.inner = transfer->is_homes ? home : workspace;
	if (!transfer->copy.inner || !path_within(transfer->path, transfer->copy.inner))
		return fail(err, "%s is outside the task's workspace and its home", transfer->path);
	return 0;
}

static int prepare(const struct task *task, const char *source, const char *wanted,
		   struct transfer *transfer, struct error *err)
{
	const char *workspace = task->record.workspace;
	struct copy_in *copy = &transfer->copy;
	strings hidden;

	TRY(find_source(source, transfer, err));
	TRY(find_place(task, wanted, transfer, err));
	TRY(cp_find_hidden(task, &hidden, err));
	copy->withheld = cp_hidden_at(transfer->source, workspace, hidden);
	if (path_within_any(transfer->source, copy->withheld))
		return fail(err, "%s is hidden from tasks; 'cordon why' tells by which rule",
			    source);
	if (!transfer->is_homes) {
		copy->barred = strings_where(hidden, path_beneath, workspace);
		return 0;
	}
	/* They would be deleted when the task ends. What the workspace covers, it would never see.
	 */
	FOR_EACH (store, credential_stores_in_home())
		APPEND(copy->barred, path_join(copy->inner, *store));
	if (workspace && path_beneath(workspace, copy->inner))
		APPEND(copy->barred, workspace);
	return 0;
}

static const char *relative(const struct transfer *transfer)
{
	const char *below = path_below(transfer->path, transfer->copy.inner);

	return below + (below[0] == '/');
}

/* As with cp, a folder that is there takes the copy in. */
static int aim(struct transfer *transfer, const struct stack *top, struct error *err)
{
	if (transfer->name && transfer->name[0] &&
	    (transfer->wants_folder || copy_in_has_folder(top, relative(transfer))))
		transfer->path = path_join(transfer->path, transfer->name);
	if (strcasestr(pool_format("/%s/", relative(transfer)), "/.git/"))
		return fail(err, "nothing is copied into a git directory");
	if (path_within_any(transfer->path, transfer->copy.barred))
		return fail(err,
			    "%s is hidden from the task, or a credential store; for a credential, "
			    "start the task with --secret",
			    transfer->path);
	return 0;
}

static int into_running(const struct task *task, struct transfer *transfer, struct error *err)
{
	autoclosemounts struct own_mounts mounts = OWN_MOUNTS_NONE;

	TRY(own_mounts_borrow(task, &mounts, err));

	const struct stack top = {
		.folders = { transfer->is_homes ? mounts.home : mounts.workspace }, .count = 1
	};

	if (top.folders[0] < 0)
		return fail(err, "the task cannot write to %s", transfer->copy.inner);
	TRY(aim(transfer, &top, err));

	int result = copy_in(&transfer->copy, &top, transfer->source, relative(transfer), err);

	if (!task_still_runs(task))
		return fail(err, "%s has ended meanwhile, and may lack some of it; copy it again",
			    task->name);
	return result;
}

static int check_ended(const struct task *task, const struct transfer *transfer, struct error *err)
{
	if (!task_is_finished(task) || !work_may_exist(task))
		return fail(err, "%s did not end in order; run 'cordon reap' first", task->name);
	if (transfer->is_homes)
		return 0;
	if (!task_has_worktree(task))
		return fail(err, "%s ran in place, so copy it to %s yourself", task->name,
			    transfer->path);
	if (task->record.slim)
		return fail(err,
			    "%s is slimmed, and has no checkout; run 'cordon run --resume %s -- "
			    "true' first",
			    task->name, task->name);
	return 0;
}

/* Before any file changes, so that the reaper saves the work if this process is killed. */
static int mark_unsaved(struct task *task, struct error *err)
{
	struct worktree worktree;

	TRY(work_recall(task, &worktree, err));
	TRY(worktree_check_source(&worktree, err));
	import_recall(task, &worktree);

	json_auto_t *fact = worktree_fact(&worktree);

	TRY(worktree_pin(&worktree, err));
	return task_note(task, NOTE(.worktree = fact, .work = WORK_UNSAVED), err);
}

static int into_ended(struct task *task, struct transfer *transfer, struct error *err)
{
	const char *part = transfer->is_homes ? TASK_HOME : TASK_WORKTREE;
	autoclosestack struct stack top = { 0 };
	struct error saving;

	TRY(work_claim(task, err));
	TRY(check_ended(task, transfer, err));

	const struct underlay underlay = work_underlay(task);

	if (underlay_open(&underlay, task->path, part, &top) < 0 || top.folders[0] < 0)
		return fail_errno(err, "cannot open %s/%s", task->path, part);
	TRY(aim(transfer, &top, err));
	TRY(copied_in_note(task, path_join(part, relative(transfer)),
			   transfer->is_folder ? transfer->source : NULL, err));
	if (!transfer->is_homes)
		TRY(mark_unsaved(task, err));

	int result = copy_in(&transfer->copy, &top, transfer->source, relative(transfer), err);

	if (work_conclude(task, (sought_list){ 0 }, &saving) == 0 || result < 0)
		return result;
	*err = saving;
	return -1;
}

int cp_in(struct task *task, const char *source, const char *wanted, struct error *err)
{
	struct transfer transfer = { 0 };
	int is_running = task_await_running(task, err);

	TRY(is_running);
	if (!caller()->directory)
		return fail(err, "the current folder is gone; go to another");
	TRY(prepare(task, source, wanted, &transfer, err));
	/* Or Ctrl-C would leave half a file, under a name that nobody gave. */
	TRY(signals_watch(err));
	return is_running ? into_running(task, &transfer, err) : into_ended(task, &transfer, err);
}
