#include "task/work/catch_up.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "store/objects/view.h"
#include "task/running.h"
#include "task/summary.h"
#include "task/work/git_job.h"
#include "task/work/work.h"
#include "worktree/host/refs.h"
#include "worktree/host/upstreams.h"
#include "worktree/lists.h"

#include <sys/file.h>

/* A second overlay on the files of a running task would damage the first. */
static int run_job(const struct task *task, struct git_order order, strings *report,
		   struct error *err)
{
	struct worktree part = *order.worktree;
	autoendjob struct git_job job = GIT_JOB_NONE;

	if (order.without_files)
		part.underlay = (struct underlay){ 0 };
	order.worktree = &part;
	TRY(git_job_begin(&order, task->state, -1, &job, err));
	TRY(git_job_await_checkout(&job, err));
	*report = git_job_output(&job, '\n');
	return 0;
}

/* A task can remove a submodule. */
static bool has_git_dir(const struct worktree *part)
{
	autoclose int folder = open_directory(AT_FDCWD, worktree_git_dir(part));

	return folder >= 0 && file_exists(folder, "HEAD");
}

static const char *read_taken(const struct worktree *part)
{
	return read_setting(path_join(worktree_origin(part), SYNC_TAKEN));
}

/* All but the task's own branch, whose tip `own` gets. */
static strings other_refs(const struct worktree *part, strings lines, const char **own)
{
	const char *ending = pool_format(" refs/heads/%s", part->branch);
	strings others = { 0 };

	FOR_EACH (line, lines)
		if (!text_ends_with(*line, ending))
			APPEND(others, *line);
		else if (own)
			*own = first_word(*line);
	return strings_sorted(others);
}

static int add_given(const struct worktree *part, const char *name, strings lines,
		     struct error *err)
{
	const char *path = path_join(worktree_origin(part), name);
	strings given = strings_sorted(list_from_file(path, MIB(512), '\n'));
	strings more = list_without(lines, given);

	if (more.count &&
	    replace_file(AT_FDCWD, path,
			 pool_format("%s\n", text_join(CONCAT(given.items, more.items), "\n"))) < 0)
		return fail_errno(err, "cannot write %s", path);
	return 0;
}

static bool has_just_these(const struct worktree *part, strings refs)
{
	strings given = other_refs(
		part,
		list_from_file(path_join(worktree_origin(part), "packed-refs"), MIB(512), '\n'),
		NULL);

	return given.count == refs.count && !list_without(refs, given).count;
}

static void read_report(const struct worktree *part, strings report, struct caught_up *result)
{
	static const char *const kinds[][2] = {
		{ REPORT_MOVED, "updated in the task" },
		{ REPORT_DELETED, "deleted in the task too" },
		{ REPORT_OFFERED,
		  "the task has moved or is on these, so there yours are " SYNC_REMOTE "/NAME" },
		{ REPORT_KEPT, "not updated, as the task's own are in the way" },
	};
	const char *where =
		part->number ? pool_format("in the submodule %s, ", part->place + 1) : "";

	for (size_t i = 0; i < COUNT(kinds); i++) {
		strings names = { 0 };

		FOR_EACH (line, report) {
			const char *name = text_after(*line, pool_format("%srefs/", kinds[i][0]));

			if (name && strchr(name, '/'))
				APPEND(names, strchr(name, '/') + 1);
		}
		if (names.count)
			say("%s%s: %s", where, kinds[i][1], summary_list(strings_sorted(names)));
		result->has_news |= names.count > 0;
	}
	result->is_taken = texts_contain(report.items, report.count, REPORT_TAKEN);
}

static int catch_up_part(const struct task *task, const struct worktree *whole, size_t number,
			 bool is_running, struct caught_up *result, struct error *err)
{
	struct worktree part = *worktree_part(whole, number);
	struct git_order order = { .kind = GIT_JOB_SYNC, .worktree = &part };
	const char *tip = NULL;
	strings report;

	TRY(worktree_check_source(&part, err));
	TRY(repository_settings(&part.source, &part.snapshot.settings, NULL, err));
	TRY(repository_refs(&part.source, &part.snapshot.refs, err));
	order.refs = other_refs(&part, text_lines(part.snapshot.refs), &tip);
	/* That may be a later commit than the one that the last save put there. */
	if (read_taken(&part)[0] && tip && !text_same(tip, part.previous) &&
	    refs_check_ancestor(&part, read_taken(&part), tip, IGNORED) == 0 &&
	    refs_users_tip(&part, read_taken(&part)))
		part.previous = read_taken(&part);
	order.theirs = number ? NULL : refs_users_tip(&part, tip);
	order.without_files = is_running || !order.theirs;

	/* No ref of a submodule need be where the user's HEAD has it. */
	strings recorded = list_of(number ? upstreams_recorded(whole, &part, "HEAD") : NULL);
	const char *shallow = repository_file(&part.source, part.source.common_dir, "shallow");

	if (recorded.count && text_same(recorded.items[0], part.base))
		recorded = (strings){ 0 };
	TRY(upstreams_note(&part, recorded, err));
	if (!order.theirs && !recorded.count && has_just_these(&part, order.refs))
		return 0;
	TRY(view_catch_up(task->state, &part, recorded, err));
	TRY(add_given(&part, "shallow", text_lines(shallow), err));
	TRY(add_given(&part, "packed-refs", order.refs, err));
	TRY(run_job(task, order, &report, err));
	read_report(&part, report, result);
	if (!number) {
		result->previous = part.previous;
		result->theirs = order.theirs;
	}
	return 0;
}

static int catch_up(const struct task *task, const struct worktree *worktree, bool is_running,
		    struct caught_up *result, struct error *err)
{
	autoclose int origin =
		open_without_links(task->folder, "origin", O_RDONLY | O_DIRECTORY, 0);

	*result = (struct caught_up){ 0 };
	if (origin < 0)
		return fail_errno(err, "cannot open %s/origin", task->path);
	/* Two at once could each miss what the other has given. */
	flock(origin, LOCK_EX);
	for (size_t number = worktree->submodules.count + 1; number-- > 0;)
		if (has_git_dir(worktree_part(worktree, number)))
			TRY(catch_up_part(task, worktree, number, is_running, result, err));
	return 0;
}

void catch_up_conclude(const struct worktree *worktree, const struct caught_up *result)
{
	if (!result->theirs)
		return;
	if (!result->is_taken) {
		complain(
			"your commits on %s are not in the task's files, as they conflict with its "
			"work, or rewrite it; in the task, commit and run 'git merge " SYNC_REMOTE
			"/%s'",
			worktree->branch, worktree->branch);
		return;
	}
	/* Without that note, its work goes beside the branch and not onto it. */
	replace_file(AT_FDCWD, path_join(worktree_origin(worktree), SYNC_TAKEN), result->theirs);
	say("the task has your commits on %s", worktree->branch);
}

int catch_up_resumed(const struct task *task, const struct worktree *worktree, struct error *err)
{
	struct caught_up result;

	if (catch_up(task, worktree, false, &result, err) == 0)
		catch_up_conclude(worktree, &result);
	else if (err->status > STATUS_SIGNAL_BASE)
		return -1;
	else
		complain("%s keeps the refs that it had; 'cordon sync %s' tries again: %s",
			 task->name, task->name, err->text);
	return 0;
}

int catch_up_running(const struct task *task, const struct worktree *worktree,
		     struct caught_up *result, struct error *err)
{
	return catch_up(task, worktree, true, result, err);
}

const char *catch_up_base(const struct task *task, const struct worktree *part)
{
	const struct git_order order = { .kind = GIT_JOB_BASE,
					 .worktree = part,
					 .without_files = true,
					 .task_runs = task_still_runs(task),
					 .refs = upstreams_candidates(part) };
	strings found;

	return order.refs.count && has_git_dir(part) && worktree_check_source(part, IGNORED) == 0 &&
			       run_job(task, order, &found, IGNORED) == 0
		       ? upstreams_choose(part, found)
		       : part->base;
}

/* If any of this fails, the save is only slower, and counts the user's commits as well. */
void catch_up_settle(struct task *task, struct worktree *worktree)
{
	const char *taken = read_taken(worktree);

	FOR_EACH_PART (part, worktree) {
		const char *before = part->base;

		part->base = catch_up_base(task, part);
		if (!text_same(part->base, before) && refs_pin(part, true, IGNORED) < 0)
			part->base = before;
	}
	if (taken[0] && refs_is_at(worktree, work_full_ref(worktree->branch), taken))
		worktree->previous = taken;

	json_auto_t *fact = worktree_fact(worktree);

	if (!text_same(worktree->base, task->record.origin.base) ||
	    !text_same(worktree->previous, task->record.origin.previous) ||
	    (worktree->submodules.count && !json_equal(fact, task->record.worktree)))
		task_note(task, NOTE(.worktree = fact), IGNORED);
}
