#include "task/work/sweep.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "common/string_list.h"
#include "task/summary.h"
#include "task/work/authors.h"
#include "task/work/holder.h"
#include "task/work/kinds.h"
#include "task/work/neighbours.h"
#include "worktree/host/makers.h"
#include "worktree/in_place/aside.h"

#include <unistd.h>

static const char *keep_of(size_t number)
{
	return number ? pool_format(ASIDE_OF_MOUNTS "/%zu", number) : ".";
}

int sweep_open_keep(const struct task *task, size_t number)
{
	return open_without_links(task->folder, keep_of(number), O_RDONLY | O_DIRECTORY, 0);
}

/* They go only if they are empty. */
static void drop_keep(const struct task *task, size_t number)
{
	if (number && unlinkat(task->folder, keep_of(number), AT_REMOVEDIR) == 0)
		unlinkat(task->folder, ASIDE_OF_MOUNTS, AT_REMOVEDIR);
}

static int search(const struct task *task, size_t number, struct protection *protection,
		  struct aside *aside, struct error *err)
{
	neighbours others = { 0 };

	/* By the time that the reaper comes, the user may have made a new checkout there. */
	if (task->record.supervisor.pid != getpid() && protection->top_identity &&
	    !text_equal(protection->top_identity,
			protected_identity(AT_FDCWD, protection->top, protection->top))) {
		complain("%s is no longer the folder that %s worked in, and is not searched",
			 protection->top, task->name);
		return 0;
	}
	/* What another may write is not to be taken from under it. */
	neighbours_find(task->state, protection->top, task->name, &others);
	FOR_EACH (other, others)
		if (text_equal(other->top, protection->top))
			strings_extend(&protection->rules.lifted, other->rules.lifted.items);
	/* Its folder is about to go, with whatever would be moved there. */
	if (task->record.is_setup)
		APPEND(protection->rules.lifted, "*");
	protection->state = task->state;
	/* Without it, on a full disk, the paths are still renamed. */
	if (number)
		make_folders(path_join(task->path, keep_of(number)), 0700);

	autoclose int keep = sweep_open_keep(task, number);
	int result = aside_sweep(protection, keep, aside, err);

	drop_keep(task, number);
	if (result == 0 && protection->unmarked)
		return fail(err, "cannot mark %s as a task's repository", protection->unmarked);
	return result;
}

/* Those of the workspace are relative to it. */
static void add_paths(strings *all, strings paths, size_t number, const char *top)
{
	FOR_EACH (path, paths)
		APPEND(*all, number ? path_tidy(*path, top) : *path);
}

static int sweep_folder(const struct task *task, size_t number, struct aside *all,
			struct error *err)
{
	json_auto_t *fact = authors_protection(task, number);
	struct protection protection = protection_from_fact(fact);
	struct aside aside = { 0 };

	if (!number && !(task->record.has & HAS_IN_PLACE))
		return 0;
	if (!protection.top)
		return fail(err, "the journal in %s is damaged", task->path);

	int result = search(task, number, &protection, &aside, err);

	add_paths(&all->moved, aside.moved, number, protection.top);
	add_paths(&all->renamed, aside.renamed, number, protection.top);
	add_paths(&all->stuck, aside.stuck, number, protection.top);
	return result;
}

static void tell_of_moved(const struct task *task, const char *holder, strings moved)
{
	bool has_repository = false;

	FOR_EACH (path, moved)
		has_repository |= text_equal(path_name(path_join("/", *path)), ".git");
	complain("moved to %s/tasks/%s/%s, as the task may have made them and the host could run "
		 "them: %s; read them, and 'cordon restore %s' moves them back%s",
		 task->state->path, holder, task->record.guarded ? "" : ASIDE_FOLDER,
		 summary_list(moved), holder,
		 has_repository ? "; --unprotect .git leaves repositories where they are" : "");
}

int workspace_sweep(struct task *task, struct error *err)
{
	struct aside aside = { 0 };
	int result = 0;

	if (!(task->record.has & HAS_IN_PLACE) && !task->record.guarded)
		return 0;
	/* What is new by the time of a second attempt at saving is the user's. */
	if (task->record.has & HAS_ASIDE) {
		neighbours_leave(task);
		return 0;
	}
	/* For the watcher's notes. */
	task_refresh(task, IGNORED);
	for (size_t number = 0; number < authors_count(task); number++)
		if (sweep_folder(task, number, &aside, result < 0 ? IGNORED : err) < 0)
			result = -1;
	if (result == 0)
		makers_end(task->state, task->record.run_id);

	strings noted = CONCAT(aside.moved.items, aside.renamed.items);

	if (noted.count > ASIDE_LOGGED_MOST)
		noted.items[ASIDE_LOGGED_MOST] = NULL;

	const char *holder = holder_take_aside(task, noted);

	if (aside.moved.count)
		tell_of_moved(task, holder, aside.moved);
	if (aside.renamed.count)
		complain("renamed, as the host could run them and they cannot be moved: %s",
			 summary_list(aside.renamed));
	task_note(task, NOTE(.aside = noted, .has = HAS_ASIDE), IGNORED);
	neighbours_leave(task);
	if (result == 0 && aside.stuck.count)
		return fail(err,
			    "cannot move aside what the host could run; remove it yourself: %s",
			    summary_list(aside.stuck));
	return result;
}

strings sweep_list(const struct task *task, size_t number, bool prunes)
{
	if (!file_exists(task->folder, path_join(keep_of(number), ASIDE_FOLDER)))
		return (strings){ 0 };

	json_auto_t *fact = authors_protection(task, number);
	const struct protection protection = protection_from_fact(fact);
	autoclose int keep = sweep_open_keep(task, number);
	struct aside_folder aside = { .task_folder = keep, .rules = protection.rules };

	FOR_EACH (path, strings_map(task->record.aside, text_decode))
		if (!number)
			APPEND(aside.noted, *path);
		else if (protection.top && path_beneath(*path, protection.top))
			APPEND(aside.noted, path_below(*path, protection.top) + 1);
	strings_sort_unique(&aside.noted);

	strings paths = aside_list(&aside, prunes);

	if (prunes)
		drop_keep(task, number);
	return paths;
}

strings workspace_aside(const struct task *task, bool prunes)
{
	strings all = sweep_list(task, 0, prunes);

	for (size_t number = 1; number < authors_count(task); number++) {
		json_auto_t *fact = authors_protection(task, number);

		add_paths(&all, sweep_list(task, number, prunes), number,
			  json_get_bytes(fact, "top") ?: "/");
	}
	return all;
}
