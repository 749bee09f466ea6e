#include "task/work/checkout.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "common/file_clock.h"
#include "common/progress.h"
#include "common/remove.h"
#include "policy/plan/host_survey.h"
#include "store/objects/staged.h"
#include "store/objects/view.h"
#include "task/work/copy_patterns.h"
#include "task/work/found_files.h"
#include "task/work/git_job.h"
#include "worktree/conventions.h"
#include "worktree/host/carry.h"
#include "worktree/host/compact.h"
#include "worktree/host/copies.h"
#include "worktree/host/copy.h"
#include "worktree/host/file_times.h"
#include "worktree/host/private_dir.h"
#include "worktree/host/source_hooks.h"
#include "worktree/host/submodules.h"
#include "worktree/lists.h"

#include <strings.h>
#include <unistd.h>

struct checking_out {
	const struct policy *policy;
	const struct state *state;
	const struct checkout_start *start;
	strings withheld;	   /* host paths that no copy may bring in */
	struct left_out *left_out; /* NULL if that is not to be counted here */
};

void checkout_apply_policy(struct worktree *worktree, const struct policy *policy)
{
	worktree->terms.has_image = policy->image.reference != NULL;
	worktree->terms.has_secrets = secrets_active(policy).count > 0;
	worktree->terms.hidden = CONCAT(policy->hidden.items, policy->secrets.files.items);
	worktree->flags = policy->workspace.flags;
	worktree->lending = policy->workspace.all_objects ? LEND_SOURCE : LEND_VIEW;
}

int checkout_survey(struct worktree *worktree, const struct policy *policy, const char *from,
		    struct error *err)
{
	strings missing = { 0 };

	if (policy->workspace.dirty && from)
		return fail(err, "uncommitted changes belong to HEAD; drop --from, or give "
				 "--dirty=false");
	checkout_apply_policy(worktree, policy);
	TRY(worktree_survey(worktree, from, err));
	TRY(submodules_survey(worktree, policy->workspace.dirty, &missing, err));
	FOR_EACH (path, missing)
		say("the submodule %s stays empty, as .git/modules lacks its commit; run "
		    "'git submodule absorbgitdirs' and 'git submodule update'",
		    *path);
	return 0;
}

/* Returns 0 if the superproject's checkout has no folder for it, as a sparse one may not. */
static int link_submodule(const struct worktree *submodule, struct error *err)
{
	autoclosestack struct stack top = { 0 };
	autoclosestack struct stack folder = { 0 };

	if (worktree_open_stack(submodule, &folder) < 0)
		return 0;
	stack_close(&folder);
	if (underlay_open(&submodule->underlay, submodule->folder, TASK_WORKTREE, &top) < 0 ||
	    stack_make_parent(&top, path_join(submodule->place, ".git"), &folder) < 0 ||
	    remove_tree(folder.folders[0], ".git") < 0 ||
	    create_file(folder.folders[0], ".git",
			pool_format("gitdir: " INNER_GIT "%s\n", submodule->module)) < 0)
		return fail_errno(err, "cannot set up the submodule %s", submodule->place + 1);
	return 1;
}

static const char *start_folder(const struct worktree *part)
{
	const char *below = path_below(caller()->directory, part->source.top);

	return below && !repository_is_bare(&part->source) ? below : "";
}

int checkout_stamp(const struct worktree *part, struct error *err)
{
	const char *path = path_join(worktree_origin(part), CHECKOUT_STAMP);

	/* A fork has its parent's. */
	unlink(path);
	return create_file(AT_FDCWD, path, part->base ?: "") < 0
		       ? fail_errno(err, "cannot write %s", path)
		       : 0;
}

/* `refused` gets those of `carried` that were taken out again. */
static int revisit(const struct checking_out *work, struct git_order order, strings *refused,
		   struct error *err)
{
	autoendjob struct git_job job = GIT_JOB_NONE;

	order.kind = GIT_JOB_REFRESH;
	TRY(git_job_begin(&order, work->state, -1, &job, err));
	TRY(git_job_await_checkout(&job, err));
	if (refused)
		strings_extend(refused, git_job_output(&job, '\0').items);
	return 0;
}

static int check_out_part(struct checking_out *work, const struct worktree *part, struct error *err)
{
	struct git_order order = { .kind = GIT_JOB_CHECKOUT,
				   .worktree = part,
				   .subfolder = start_folder(part),
				   .hidden = work->policy->hidden };
	autoendjob struct git_job job = GIT_JOB_NONE;
	struct dirt dirt = { 0 };

	STEP("worktree", private_dir_create(part, found_files_given(work->start, part), err));
	/* Before the checkout, which may delete what is neither tracked nor ignored. */
	FOR_EACH (path, work->start->in_layers)
		if (path_beneath(*path, part->source.top))
			STEP("worktree",
			     private_dir_ignore(part, path_below(*path, part->source.top) + 1,
						err));

	int has_folder = part->number ? link_submodule(part, err) : 1;

	STEP("worktree", has_folder);
	if (!has_folder)
		return 0;
	if (work->policy->workspace.dirty)
		STEP("worktree", carry_list(part, true, work->withheld, &dirt, err));
	STEP("objects", staged_lend_entries(work->state, part, dirt.staged, err));
	order.staged = dirt.staged;

	int is_whole = found_files_prepare(work->start, &order, err);

	STEP("snapshot", is_whole);
	if (!is_whole)
		STEP("checkout", git_job_begin(&order, work->state, -1, &job, err));
	if (work->left_out)
		STEP("worktree", left_out_count(work->left_out, part, work->withheld, err));
	if (!is_whole)
		STEP("checkout", git_job_await_checkout(&job, err));
	STEP("checkout", checkout_stamp(part, err));
	STEP("checkout", carry_dirt(part, &dirt, work->withheld, err));
	if (dirt.to_filter.count)
		STEP("checkout",
		     revisit(work,
			     (struct git_order){ .worktree = part, .carried = dirt.to_filter },
			     &dirt.filtered, err));
	if (dirt.filtered.count)
		say("--dirty leaves out the files that need a git filter that only the host has, "
		    "such as %s",
		    dirt.filtered.items[0]);
	FOR_EACH (path, dirt.nested)
		say("%s%s%s is a repository of its own, and was left out; --copy brings its files",
		    part->place + (part->number > 0), part->number ? "/" : "", *path);
	return 0;
}

/* What a task may not see, under every name: a second mount can put a store in the checkout. */
static int find_withheld(const struct worktree *worktree, const struct policy *policy,
			 const struct state *state, strings *withheld, struct error *err)
{
	struct host_survey host;
	strings unseen = { 0 };

	TRY(host_survey_take(policy, state, (struct workspace){ .worktree = worktree }, false,
			     &host, err));
	strings_extend(&unseen, host.secret.secrets.items);
	strings_extend(&unseen, host.secret.state.items);
	FOR_EACH (home, host.secret.homes)
		if (path_beneath(*home, worktree->source.top) &&
		    !path_within(caller()->home, *home))
			APPEND(unseen, *home);
	/* The workspace is deeper than a hidden folder around it, and so it wins. */
	FOR_EACH (path, unseen)
		if (!path_within(worktree->source.top, *path))
			APPEND(*withheld, *path);
	return 0;
}

static strings hidden_in_checkout(const struct worktree *worktree, const struct state *state)
{
	strings paths = strings_where(worktree->terms.hidden, path_beneath, worktree->source.top);

	APPEND(paths, state_whole(state));
	return paths;
}

int checkout_list_copies(const struct worktree *worktree, const struct policy *policy,
			 const struct state *state, struct checkout_start *start, struct error *err)
{
	if (!policy->workspace.dirty && !copy_is_asked(&policy->workspace))
		return 0;
	STEP("worktree", find_withheld(worktree, policy, state, &start->withheld, err));
	TRY(copy_patterns_expand(worktree, &policy->workspace, start->withheld, &start->copies,
				 err));
	FOR_EACH (path, start->copies)
		if (carry_check(worktree, *path, start->withheld, err) < 0)
			return fail_within(err, "--copy '%s'", *path);
	return carry_list_ignored(worktree, start->copies, &start->ignored, err);
}

/* See worktree/host/file_times.h. */
static int set_times(const struct checking_out *work, const struct worktree *worktree,
		     struct timespec newest, struct error *err)
{
	const struct checkout_start *start = work->start;

	if (!start->found)
		TRY(file_times_align(worktree, start->copies, newest, err));
	FOR_EACH_PART (part, worktree) {
		struct git_order order = { .worktree = part };

		if (start->found && nanoseconds_of(newest) >= start->began)
			TRY(file_times_list_outdated(part, start->began, &order.outdated, err));
		if ((!start->found || order.outdated.count) &&
		    access(path_join(worktree_git_dir(part), "index"), F_OK) == 0)
			TRY(revisit(work, order, NULL, err));
	}
	return 0;
}

bool checkout_has(const struct worktree *worktree, const char *path)
{
	autoclose int fd = open_without_links(
		AT_FDCWD, pool_format("%s/" TASK_WORKTREE "/%s", worktree->folder, path),
		O_PATH | O_NOFOLLOW, 0);

	return fd >= 0 || errno != ENOENT;
}

/*
 * A task that is checked out again keeps what it has, as output or in a commit. Within such a
 * folder it gets only ignored files, since it may have deleted any other.
 */
static void list_lacking(const struct checking_out *work, const struct worktree *worktree,
			 const char *path, int depth, strings *lacking)
{
	if ((!depth || carry_is_ignored(path, work->start->ignored)) &&
	    !checkout_has(worktree, path_below(path, worktree->source.top) + 1)) {
		APPEND(*lacking, path);
	} else if (depth < COPY_DEPTH_MOST) {
		FOR_EACH (name, names_in(AT_FDCWD, path))
			if (strcasecmp(*name, ".git") != 0)
				list_lacking(work, worktree, path_join(path, *name), depth + 1,
					     lacking);
	}
}

static strings copies_to_bring(const struct checking_out *work, const struct worktree *worktree)
{
	strings paths = list_without(work->start->copies, work->start->in_layers);
	strings lacking = { 0 };

	if (!worktree->has_run)
		return paths;
	FOR_EACH (path, paths)
		list_lacking(work, worktree, *path, 0, &lacking);
	return lacking;
}

static int bring_copies(const struct checking_out *work, const struct worktree *worktree,
			struct error *err)
{
	const struct checkout_start *start = work->start;
	strings own = copies_to_bring(work, worktree);
	struct timespec newest = start->newest;

	if (!start->copies.count)
		return 0;
	FOR_EACH (path, own) {
		/* What git does not ignore is a source, and newer than what a snapshot has built.
		 */
		bool keeps_times = !start->found || carry_is_ignored(*path, start->ignored);

		if (carry_path(worktree, *path, NULL, work->withheld, keeps_times ? &newest : NULL,
			       err) < 0)
			return fail_within(err, "--copy '%s'", *path);
	}
	TRY(carry_rules(worktree, CONCAT(own.items, start->in_layers.items), start->ignored, err));
	TRY(copies_record(worktree, own, NULL, err));
	FOR_EACH (layer, start->copy_layers)
		TRY(copies_take_record(worktree, *layer, err));
	STEP("checkout", set_times(work, worktree, newest, err));
	return 0;
}

int checkout_hooks(const struct worktree *worktree, const struct policy *policy,
		   const struct state *state, struct error *err)
{
	strings withheld = { 0 };

	if (!worktree)
		return 0;
	/* From now on, so that an upgrade while the task runs cannot keep its work from being
	 * saved. */
	TRY(program_hold(GIT_JOB_PROGRAM, err));
	if (policy->workspace.hooks)
		TRY(find_withheld(worktree, policy, state, &withheld, err));
	return source_hooks_prepare(worktree, policy->workspace.hooks, withheld, err);
}

int checkout_worktree(const struct worktree *worktree, const struct policy *policy,
		      const struct checkout_start *start, struct left_out *left_out,
		      const struct state *state, struct error *err)
{
	struct checking_out work = { policy, state, start, start->withheld };

	compact_backlog(worktree);
	STEP("objects", view_make(state, worktree, err));
	SHOW_PROGRESS("checking out");

	/* With nothing to copy they only keep paths out of a count, which is not worth a survey. */
	if (!work.withheld.count)
		work.withheld = hidden_in_checkout(worktree, state);
	if (left_out && !policy->workspace.dirty && start->is_in_a_hurry)
		left_out_count_aside(left_out, worktree, work.withheld);
	else if (!policy->workspace.dirty)
		work.left_out = left_out;
	STEP("worktree", worktree_pin(worktree, err));
	FOR_EACH_PART (part, worktree)
		TRY(check_out_part(&work, part, err));
	progress_percent(-1);
	TRY(bring_copies(&work, worktree, err));
	FOR_EACH_PART (part, worktree)
		if (start->found && start->has_output && part->base &&
		    file_exists(AT_FDCWD, path_join(worktree_git_dir(part), "index")))
			STEP("checkout", revisit(&work,
						 (struct git_order){ .worktree = part,
								     .all_are_outdated = true },
						 NULL, err));
	if (work.left_out)
		left_out_tell(left_out);
	return 0;
}
