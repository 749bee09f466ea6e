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
#include "task/containers/visit.h"
#include "task/run.h"
#include "task/work/checkout.h"
#include "task/work/git_job.h"
#include "task/work/guarded.h"
#include "task/work/neighbours.h"
#include "task/work/sweep.h"
#include "worktree/host/drivers.h"
#include "worktree/host/makers.h"
#include "worktree/host/private_dir.h"
#include "worktree/host/submodules.h"
#include "worktree/in_place/aside.h"
#include "worktree/in_place/configured.h"
#include "worktree/in_place/follow.h"
#include "worktree/in_place/git_covers.h"
#include "worktree/lists.h"

/* Of a container: the checkout around the current folder, if a grant has all of it; or NULL. */
static const char *mounted_checkout(const struct policy *policy)
{
	const char *top = checkout_around(caller()->directory);

	FOR_EACH (grant, policy->grants)
		if (grant->guarded && text_same(grant->source, top) && policy->image.reference &&
		    !policy->mirrors.count)
			return top;
	return NULL;
}

static int find(struct run *run, struct error *err)
{
	struct in_place *place = run->workspace.in_place = pool_zeroed(sizeof *place);
	const char *mounted = mounted_checkout(&run->policy);

	if (mounted) {
		in_place_at(place, mounted, true);
		APPEND(place->mounted, mounted);
	} else {
		TRY(in_place_find(place, err));
	}
	writable_assume(place->top);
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
	const char *own = path_join(place->top, ".git");
	strings doubted = { 0 };

	FOR_EACH (relative, place->protection->git_dirs) {
		const char *path = path_tidy(*relative, place->top);

		/* A task that runs now can make a bare one under any name. */
		if ((text_ends_with(path, "/.git") ? neighbours_doubt(others, path)
						   : others.count) ||
		    maker_of(path, IGNORED) != MAKER_USER)
			APPEND(doubted, path);
	}
	if (neighbours_doubt(others, own) || maker_of(own, IGNORED) != MAKER_USER)
		strings_extend(&doubted, place->git_paths.items);
	return git_covers_find(place, doubted, place->covers, err);
}

/* One that git cannot read runs nothing on the host either. */
static void add_configured_in(struct protection *protection, const char *top)
{
	struct in_place checkout;
	strings paths = { 0 };

	in_place_at(&checkout, top, true);

	struct repository source = { top, checkout.git_dir, checkout.common_dir };

	repository_distrust(&source);
	if (!checkout.git_dir || !search_path_program("git") ||
	    repository_adopt(&source, IGNORED) < 0)
		return;
	configured_find(&source, NULL, &paths, IGNORED);
	FOR_EACH (path, paths)
		if (!path_within(*path, ".git"))
			APPEND(protection->anchored,
			       pool_format("%s/%s", path_below(top, protection->top), *path) + 1);
}

/* No workspace can be a home, so the flagged paths have none of these. */
strings in_place_start_up_files(const char *folder)
{
	strings paths = { 0 };
	const char *names = ".profile .bashrc .bash_profile .bash_login .bash_logout .zshenv "
			    ".zprofile .zshrc .zlogin .config/fish .config/git .config/autostart "
			    ".config/systemd .config/environment.d .config/cordon";

	FOR_EACH (home, homes_within("/"))
		FOR_EACH (name, text_words(names)) {
			const char *path = path_join(*home, *name);
			/* Where .config is a link, a mount may be of what that leads to. */
			const char *real =
				path_join(path_resolve_start(path_parent(path)), path_name(path));

			APPEND(paths, path);
			if (!text_equal(real, path))
				APPEND(paths, real);
		}
	return strings_where(paths, path_beneath, folder);
}

/*
 * For a folder in which the task cannot commit: finds the user's repositories, and what their
 * settings name. If it has none, then nothing in it is guarded.
 */
int in_place_survey_repositories(struct in_place *place, bool *is_plain, struct error *err)
{
	struct protection *protection = place->protection;
	const struct flag_rules rules = protection->rules;

	protection->had_git = place->git_paths.count;
	protection->rules.lifted = text_words("*");
	TRY(protection_survey(protection, err));
	FOR_EACH (path, in_place_start_up_files(protection->top))
		APPEND(protection->anchored, path_below(*path, protection->top) + 1);
	*is_plain = !protection->users_gits.count && !protection->unsearched.count &&
		    !protection->anchored.count;
	if (!*is_plain)
		protection->rules = rules;
	FOR_EACH (git, protection->users_gits)
		if (text_ends_with(*git, "/.git"))
			add_configured_in(protection, path_parent(*git));
	return 0;
}

int in_place_survey(struct run *run, struct in_place *place, struct worktree *git,
		    struct error *err)
{
	const struct policy *policy = &run->policy;
	const struct state *state = &run->state;
	const char *name = run_name(run);
	struct protection *protection = pool_zeroed(sizeof *protection);
	neighbours others = { 0 };
	bool is_plain = false;

	*protection = (struct protection){ place->top, policy->workspace.flags,
					   .mounted = place->mounted, .state = state };
	place->protection = protection;
	place->covers = pool_zeroed(sizeof *place->covers);
	/* Without `git` they are to it what nested ones are to a workspace. */
	place->all_objects = policy->workspace.all_objects || !git;
	protection->skipped = strings_where(policy->hidden, path_beneath, place->top);
	if (path_beneath(state->path, place->top))
		APPEND(protection->skipped, state->path);
	/* Twice, as one may end, and another begin, during the search. */
	neighbours_find(state, place->top, name, &others);
	if (git) {
		*git = (struct worktree){ { place->top, place->git_dir, place->common_dir },
					  .run_id = run->id,
					  .branch = task_branch(name),
					  .in_place = true,
					  .module = "",
					  .place = "" };
		checkout_apply_policy(git, policy);
	}
	TRY(git ? survey_git(place, git, others, err)
		: in_place_survey_repositories(place, &is_plain, err));
	if (is_plain)
		return 0;
	/* It commits nothing. */
	if (run_is_visit(run)) {
		place->git = NULL;
		place->surveyed = NULL;
		place->all_objects = true;
	}
	TRY(protection_survey(protection, err));
	neighbours_find(state, place->top, name, &others);
	forget_doubtful(protection, others);
	/* Whatever the rules lift. */
	protect_git_stores(place);
	TRY(find_covers(place, others, err));
	worktree_assign(place->git, run->task.path);
	return 0;
}

static int survey(struct run *run, struct error *err)
{
	return in_place_survey(run, run->workspace.in_place, &run->worktree, err);
}

static int begin_journal(struct run *run, struct task_record note, struct error *err)
{
	const struct worktree *whole = workspace_git(run->workspace);
	json_auto_t *protection = protection_fact(run->workspace.in_place->protection);
	json_auto_t *git = whole ? worktree_fact(whole) : NULL;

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

	if (!worktree_is_apart(part))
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
	const struct worktree *git = workspace_git(run->workspace);

	STEP("worktree", neighbours_join(&run->task, err));
	STEP("worktree", view_make(&run->state, git, err));
	FOR_EACH (place, workspace_places(run->workspace)) {
		/* The task's folder has room for the views of one stand-in, or for those above. */
		if (git || *place != run->workspace.in_place)
			(*place)->surveyed = NULL;
		STEP("worktree", stand_in_view_make(*place, &run->state, run->task.path, err));
	}
	FOR_EACH_PART (part, git)
		if (make_folders(worktree_git_dir(part), 0755) < 0)
			STEP("worktree", fail_errno(err, "cannot make %s", worktree_git_dir(part)));
	return 0;
}

static int complete(struct run *run, struct error *err)
{
	const struct worktree *git = workspace_git(run->workspace);
	strings ignored = CONCAT(run->policy.hidden.items);
	strings overlooked = CONCAT(run->policy.hidden.items);

	FOR_EACH (place, workspace_places(run->workspace)) {
		strings_extend(&ignored, (*place)->covers->ignored.items);
		strings_extend(&overlooked, (*place)->covers->overlooked.items);
	}
	/* They lie within the first, in which a filter may be about to run. */
	FOR_EACH_PART (part, git)
		if (worktree_is_apart(part))
			TRY(private_dir_create(part, (strings){ 0 }, err));
	FOR_EACH_PART (part, git)
		TRY(set_up_part(part, ignored, overlooked, &run->state, err));
	FOR_EACH_PART (part, git)
		TRY(private_dir_mark(part, err));
	return 0;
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
	bool has_folder = file_exists(task->folder, ASIDE_FOLDER) ||
			  file_exists(task->folder, ASIDE_OF_MOUNTS);

	note->aside = task->record.aside;
	for (size_t i = 0; note->work == WORK_SAVED && i < COUNT(copies); i++)
		remove_tree(task->folder, copies[i]);
	return has_folder || note->aside.count;
}

/* With a stand-in for each git directory, it makes nothing that a journal would have to list. */
const struct workspace_kind workspace_visited_in_place = { .find = find, .survey = survey };

const struct workspace_kind workspace_in_place = {
	.find = find,
	.survey = survey,
	.begin_journal = begin_journal,
	.make = make,
	.complete = complete,
	.seek_secrets = leaks_in_files,
	.sweep = workspace_sweep,
	.recall = recall,
	.settle = settle,
	.unsaved = "its commits",
	.unsaved_folder = "git",
};
