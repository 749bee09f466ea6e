/*
 * The workspace of --in-place: the user's own folder. The task gets a private git directory over
 * the real one, and the paths that the host would run are read-only. What the task has added to
 * those is moved aside when it ends.
 */
#include "task/work/kinds.h"

#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "common/remove.h"
#include "common/search_path.h"
#include "common/writable.h"
#include "store/objects/staged.h"
#include "store/objects/stand_in_view.h"
#include "store/objects/view.h"
#include "task/run.h"
#include "task/summary.h"
#include "task/work/authors.h"
#include "task/work/checkout.h"
#include "task/work/git_job.h"
#include "task/work/neighbours.h"
#include "worktree/host/drivers.h"
#include "worktree/host/private_dir.h"
#include "worktree/host/submodules.h"
#include "worktree/in_place/aside.h"
#include "worktree/in_place/configured.h"
#include "worktree/in_place/follow.h"
#include "worktree/in_place/git_covers.h"
#include "worktree/lists.h"

#include <unistd.h>

static int find(struct run *run, struct error *err)
{
	run->workspace.in_place = pool_zeroed(sizeof(struct in_place));
	TRY(in_place_find(run->workspace.in_place, err));
	writable_assume(workspace_top(run->workspace));
	return 0;
}

static int find_base(struct worktree *git, struct error *err)
{
	const char *refs = git->snapshot.refs;

	TRY(repository_branch(&git->source, &git->head_ref, err));
	if (!git->head_ref)
		return repository_resolve(&git->source, NULL, &git->base, err);

	const char *end = strstr(refs, pool_format(" %s\n", git->head_ref));
	const char *before = end ? memrchr(refs, '\n', (size_t)(end - refs)) : NULL;
	const char *start = before ? before + 1 : refs;

	git->base = end ? pool_slice(start, (size_t)(end - start)) : NULL;
	return 0;
}

static int add_configured(struct protection *protection, const struct worktree *git,
			  struct error *err)
{
	FOR_EACH_PART (part, git) {
		strings paths = { 0 };

		TRY(configured_find(&part->source, &part->snapshot.settings, &paths, err));
		FOR_EACH (path, paths)
			if (!path_within(*path, ".git"))
				APPEND(protection->anchored,
				       pool_format("%s/%s", part->place, *path) + 1);
	}
	return 0;
}

/* Without a private git directory the task gets a stand-in, which is read-only. */
static int go_without(const char *reason)
{
	say("the task can edit files but not commit: %s", reason);
	return 0;
}

/* Git cannot be made to overlook a conflict, and would take the file's cover for its resolution. */
static const char *find_unseen_conflict(const struct worktree *part, strings hidden)
{
	strings filters = part->snapshot.withheld_filters;

	if (!part->snapshot.operation.kind)
		return NULL;

	struct program git = git_knowing_drivers(&part->source, part->snapshot.settings,
						 ARGUMENTS("ls-files", "--unmerged", "-z"));
	strings paths = strings_map(repository_items(git, '\0'), entry_path);

	FOR_EACH (path, paths)
		FOR_EACH (cover, hidden)
			if (path_beneath(*cover, part->source.top) &&
			    path_within(path_join(part->source.top, *path), *cover))
				return *path;
	if (drivers_select_on_host(&part->source, part->snapshot.settings, filters, &paths,
				   IGNORED) != 0)
		return NULL;
	return paths.count ? paths.items[0] : NULL;
}

static int survey_git(struct in_place *place, struct worktree *git, neighbours others,
		      struct error *err)
{
	strings missing = { 0 };

	if (!place->git_paths.count)
		return 0;
	if (neighbours_doubt(others, path_join(place->top, ".git")))
		return go_without(".git is new, and another task in this folder may have made it");
	place->protection->had_git = true;
	repository_distrust(&git->source);
	if (!search_path_program("git"))
		return 0;
	if (!place->git_dir)
		return go_without(".git leads to a repository that does not know this checkout");
	if (repository_adopt(&git->source, err) < 0)
		return go_without(err->text);
	/* A repository that git refuses runs nothing on the host either. */
	if (worktree_take_snapshot(git, err) < 0)
		return text_after(err->text, "git ") && strstr(err->text, "fatal: ")
			       ? go_without(err->text)
			       : -1;
	TRY(find_base(git, err));
	TRY(submodules_survey(git, true, &missing, err));
	place->surveyed = git;
	TRY(add_configured(place->protection, git, err));
	if (follow_is_bisecting(git->source.git_dir))
		return go_without("the checkout is in the middle of a bisection");
	FOR_EACH_PART (part, git) {
		if (operation_of(&part->source, &part->snapshot.operation, err) < 0)
			return go_without(err->text);

		const char *unseen = find_unseen_conflict(part, place->protection->skipped);

		if (unseen)
			return go_without(
				pool_format("%s has a conflict, and is hidden or needs a filter "
					    "that only the host has; resolve that one first",
					    unseen));
	}
	if (git->head_ref ? !text_after(git->head_ref, "refs/heads/") : !git->base)
		return go_without("HEAD is neither a branch nor a commit");
	place->git = git;
	return 0;
}

/* The task's git directory is not the one that they would point into afterwards. */
static void protect_git_stores(const struct in_place *place)
{
	struct protection *protection = place->protection;

	FOR_EACH_PART (part, place->git)
		FOR_EACH (name, flag_git_stores())
			if (file_exists(AT_FDCWD, path_join(part->source.top, *name)))
				APPEND(protection->paths,
				       pool_format("%s/%s", part->place, *name) + 1);
	strings_sort_unique(&protection->paths);
}

/* It stays read-only, but whoever ends first moves it aside. */
static void forget_doubtful(struct protection *protection, neighbours others)
{
	strings doubtful = { 0 };

	FOR_EACH (relative, protection->paths) {
		const char *path = path_join(protection->top, *relative);

		if (neighbours_doubt(others, path))
			APPEND(doubtful, protected_identity(AT_FDCWD, path, path));
	}
	protection->known = list_without(protection->known, strings_sorted(doubtful));
}

static int find_covers(struct in_place *place, neighbours others, struct error *err)
{
	strings doubted = { 0 };

	FOR_EACH (relative, place->protection->git_dirs) {
		const char *path = path_tidy(*relative, place->top);

		/* A task that runs now can make a bare one under any name. */
		if (text_ends_with(path, "/.git") ? neighbours_doubt(others, path) : others.count)
			APPEND(doubted, path);
	}
	if (neighbours_doubt(others, path_join(place->top, ".git")))
		strings_extend(&doubted, place->git_paths.items);
	place->covers = pool_zeroed(sizeof *place->covers);
	return git_covers_find(place, doubted, place->covers, err);
}

static int survey(struct run *run, struct error *err)
{
	struct in_place *place = run->workspace.in_place;
	const struct policy *policy = &run->policy;
	const struct state *state = &run->state;
	const char *name = run_name(run);
	struct protection *protection = pool_zeroed(sizeof *protection);
	struct worktree *git = &run->worktree;
	neighbours others = { 0 };

	*git = (struct worktree){ { place->top, place->git_dir, place->common_dir },
				  .run_id = run->id,
				  .branch = task_branch(name),
				  .in_place = true,
				  .module = "",
				  .place = "" };
	checkout_apply_policy(git, policy);
	*protection = (struct protection){ place->top, policy->workspace.flags, .state = state };
	place->protection = protection;
	place->all_objects = policy->workspace.all_objects;
	protection->skipped = strings_where(policy->hidden, path_beneath, place->top);
	if (path_beneath(state->path, place->top))
		APPEND(protection->skipped, state->path);
	/* Twice, as one may end, and another begin, during the search. */
	neighbours_find(state, place->top, name, &others);
	TRY(survey_git(place, git, others, err));
	TRY(protection_survey(protection, err));
	neighbours_find(state, place->top, name, &others);
	forget_doubtful(protection, others);
	/* Whatever the rules lift. */
	protect_git_stores(place);
	TRY(find_covers(place, others, err));
	worktree_assign(place->git, run->task.path);
	return 0;
}

static int begin_journal(struct run *run, struct task_record note, struct error *err)
{
	const struct in_place *place = run->workspace.in_place;
	json_auto_t *protection = protection_fact(place->protection);
	json_auto_t *git = place->git ? worktree_fact(place->git) : NULL;

	note.in_place = (struct in_place_facts){ .protection = protection, .git = git };
	return task_begin(&run->task, &note, err);
}

/* The task's git is to take nothing that is `ignored` for new, nor `overlooked` for changed. */
static int set_up_part(const struct worktree *part, strings ignored, strings overlooked,
		       const struct state *state, struct error *err)
{
	const struct git_order order = { .kind = GIT_JOB_CHECKOUT,
					 .worktree = part,
					 .without_files = true,
					 .subfolder = "",
					 .hidden = overlooked };
	bool overlooks_some = part->snapshot.withheld_filters.count;
	autoendjob struct git_job job = GIT_JOB_NONE;

	TRY(private_dir_create(part, (strings){ 0 }, err));
	TRY(staged_lend_checkout(state, part, worktree_git_dir(part), err));
	FOR_EACH (path, ignored)
		if (path_beneath(*path, part->source.top))
			TRY(private_dir_ignore(part, path_below(*path, part->source.top) + 1, err));
	FOR_EACH (path, overlooked)
		overlooks_some |= path_beneath(*path, part->source.top);
	if (!overlooks_some)
		return 0;
	TRY(git_job_begin(&order, state, -1, &job, err));
	return git_job_await_checkout(&job, err);
}

/* The private git directories stay empty, which is all that the plan needs of them. */
static int make(struct run *run, struct error *err)
{
	const struct in_place *place = run->workspace.in_place;

	STEP("worktree", neighbours_join(&run->task, err));
	STEP("worktree", view_make(&run->state, place->git, err));
	STEP("worktree", stand_in_view_make(place, &run->state, run->task.path, err));
	FOR_EACH_PART (part, place->git)
		if (make_folders(worktree_git_dir(part), 0755) < 0)
			STEP("worktree", fail_errno(err, "cannot make %s", worktree_git_dir(part)));
	return 0;
}

static int complete(struct run *run, struct error *err)
{
	const struct in_place *place = run->workspace.in_place;
	strings ignored = CONCAT(run->policy.hidden.items, place->covers->ignored.items);
	strings overlooked = CONCAT(run->policy.hidden.items, place->covers->overlooked.items);

	FOR_EACH_PART (part, place->git)
		TRY(set_up_part(part, ignored, overlooked, &run->state, err));
	FOR_EACH_PART (part, place->git)
		TRY(private_dir_mark(part, err));
	return 0;
}

static int search(const struct task *task, struct protection *protection, struct aside *aside,
		  struct error *err)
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
	protection->state = task->state;
	return aside_sweep(protection, task->folder, aside, err);
}

static void tell_of_aside(const struct task *task, const struct aside *aside)
{
	if (aside->moved.count)
		complain("moved to %s/" ASIDE_FOLDER
			 ", as the task may have made them and the host "
			 "could run them: %s; read them, and 'cordon restore %s' moves them back",
			 task->path, summary_list(aside->moved), task->name);
	if (aside->renamed.count)
		complain("renamed, as the host could run them and they cannot be moved: %s",
			 summary_list(aside->renamed));
}

static int sweep(struct task *task, struct error *err)
{
	struct aside aside = { 0 };

	/* What is new by the time of a second attempt at saving is the user's. */
	if (task->record.has & HAS_ASIDE) {
		neighbours_leave(task);
		return 0;
	}
	/* For the watcher's notes. */
	task_refresh(task, IGNORED);

	json_auto_t *fact = authors_protection(task);
	struct protection protection = protection_from_fact(fact);

	if (!protection.top)
		return fail(err, "the journal in %s is damaged", task->path);

	int result = search(task, &protection, &aside, err);

	tell_of_aside(task, &aside);
	strings_extend(&aside.moved, aside.renamed.items);
	if (aside.moved.count > ASIDE_LOGGED_MOST)
		aside.moved.items[ASIDE_LOGGED_MOST] = NULL;
	task_note(task, NOTE(.aside = aside.moved, .has = HAS_ASIDE), IGNORED);
	neighbours_leave(task);
	if (result == 0 && aside.stuck.count)
		return fail(err,
			    "cannot move aside what the host could run; remove it yourself: %s",
			    summary_list(aside.stuck));
	return result;
}

strings workspace_aside(const struct task *task, bool prunes)
{
	const json_t *fact = task->record.in_place.protection;
	struct aside_folder aside = { .task_folder = task->folder };

	if (!file_exists(task->folder, ASIDE_FOLDER))
		return (strings){ 0 };
	aside.rules = flag_rules_from_fact(json_object_get(fact, "flags"));
	aside.noted = strings_sorted(strings_map(task->record.aside, text_decode));
	return aside_list(&aside, prunes);
}

static int recall(const struct task *task, struct worktree *worktree, struct error *err)
{
	*worktree = (struct worktree){ .folder = task->path };
	if (!(task->record.has & HAS_PRIVATE_GIT))
		return 0;
	return worktree_from_fact(task->record.in_place.git, worktree, err) < 0 ? -1 : 1;
}

/* It deletes the copies that the task no longer needs. */
static bool settle(const struct task *task, struct task_record *note)
{
	/* An agent may start thousands of tasks before the first one's folder expires. */
	static const char *const copies[] = { "git/index", "origin/index", "git/packed-refs",
					      "origin/packed-refs", "origin/" OPERATION_FOLDER };
	bool has_folder = file_exists(task->folder, ASIDE_FOLDER);

	note->aside = task->record.aside;
	for (size_t i = 0; note->work == WORK_SAVED && i < COUNT(copies); i++)
		remove_tree(task->folder, copies[i]);
	return has_folder || note->aside.count;
}

const struct workspace_kind workspace_in_place = {
	.find = find,
	.survey = survey,
	.begin_journal = begin_journal,
	.make = make,
	.complete = complete,
	.seek_secrets = leaks_in_files,
	.sweep = sweep,
	.recall = recall,
	.settle = settle,
	.unsaved = "its commits",
	.unsaved_folder = "git",
};
