#include "worktree/in_place/follow.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/patterns.h"
#include "worktree/host/changes.h"
#include "worktree/host/drivers.h"
#include "worktree/host/shelter.h"
#include "worktree/in_place/operation_check.h"
#include "worktree/in_place/operation_follow.h"
#include "worktree/in_place/protection.h"
#include "worktree/lists.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

enum { BRANCH_MOST = 200 };
/* An editor's git status holds the index's lock for a moment now and then. */
enum { LOCK_TRIES = 20, LOCK_PAUSE = 100 };

bool follow_is_bisecting(const char *git_dir)
{
	return access(path_join(git_dir, "BISECT_LOG"), F_OK) == 0;
}

/* git status would run what is in its folder, which nothing moves aside. */
static const char *find_unwatched_link(strings entries)
{
	FOR_EACH (entry, entries) {
		const char *tab = strchr(*entry, '\t');

		if (tab && text_after(*entry, "160000 ") && protection_passes_over(tab + 1))
			return pool_format("the task made a submodule of %.200s", tab + 1);
	}
	return NULL;
}

static int find_objection(const struct worktree *worktree, const struct ending_in_place *ending,
			  const struct progress_made *made, strings staged,
			  struct saved_work *saved, struct error *err)
{
	const char *obstacle = follow_is_bisecting(worktree->source.git_dir)
				       ? "the checkout is in the middle of a bisection"
				       : operation_objection(worktree, made);
	strings entries = { 0 };
	const char *branch;
	const char *head;

	TRY(repository_branch(&worktree->source, &branch, err));
	TRY(repository_resolve(&worktree->source, NULL, &head, err));
	if (saved->commit)
		TRY(changes_as_entries(&worktree->source, worktree->base, saved->commit, &entries,
				       err));
	if (ending->left)
		TRY(changes_as_entries(&worktree->source, worktree->base, ending->left, &entries,
				       err));
	strings_extend(&entries, staged.items);
	/* The task's own commit, and its branch, are there after an attempt that was cut short. */
	saved->switched = branch && !text_same(branch, worktree->head_ref) &&
			  !text_same(ending->on, worktree->head_ref) &&
			  text_same(head, saved->commit) &&
			  (text_same(branch, ending->on) ||
			   text_same(text_after(branch, "refs/heads/"), worktree->branch));
	if (!(saved->switched || text_same(branch, worktree->head_ref)) ||
	    !(text_same(head, worktree->base) || text_same(head, saved->commit)))
		saved->not_followed = "HEAD was moved while the task ran";
	else if (obstacle)
		saved->not_followed = obstacle;
	else if ((saved->unfinished || made->after.kind) &&
		 !text_same(ending->on, worktree->head_ref))
		saved->not_followed = "the task was not done with them";
	else if (!saved->commit && worktree->base)
		saved->not_followed = "the task ended on no commit";
	else
		saved->not_followed = find_unwatched_link(entries);
	return 0;
}

static int move_first_branch(const struct worktree *worktree, const char *tip,
			     struct saved_work *saved, struct error *err)
{
	const char *ref = worktree->head_ref ? worktree->head_ref : "HEAD";

	if (!tip || text_same(tip, worktree->base))
		return 0;
	saved->ref = text_after(ref, "refs/heads/") ?: ref;
	return worktree->base ? refs_move(worktree, ref, worktree->base, tip, saved, err)
			      : refs_create(worktree, ref, tip, err);
}

/* Prompts and scripts repeat a branch's name, and it must not stand in for a tag or a remote's. */
static bool may_be_named(const struct worktree *worktree, const char *name, const char *commit)
{
	const char *present;

	if (!name || !text_made_of(name, TEXT_ALPHANUMERIC "._/+-") || name[0] == '-' ||
	    strlen(name) > BRANCH_MOST ||
	    name_matches(name, "*HEAD refs/* heads/* tags/* remotes/*"))
		return false;
	/* git-annex merges any such branch into its own, unasked. */
	if (text_ends_with(pool_format("/%s", name), "/git-annex"))
		return false;
	return repository_resolve(&worktree->source, name, &present, IGNORED) < 0 ||
	       (text_same(present, commit) &&
		!refs_is_checked_out(worktree, pool_format("refs/heads/%s", name)));
}

static int switch_branch(const struct worktree *worktree, const char *on, const char *rebased,
			 struct saved_work *saved, struct error *err)
{
	const char *name = on ? text_after(on, "refs/heads/") : NULL;

	if (saved->switched) {
		TRY(repository_branch(&worktree->source, &on, err));
		saved->ref = on ? text_after(on, "refs/heads/") : NULL;
		return 0;
	}
	if (name && (text_same(on, rebased) || may_be_named(worktree, name, saved->commit)) &&
	    refs_create(worktree, on, saved->commit, err) == 0)
		saved->ref = name;
	else
		TRY(refs_place_head(worktree, saved, err));
	saved->switched = !saved->displaced && refs_switch(worktree, saved->ref, err) == 0;
	if (!saved->switched)
		saved->not_followed = "HEAD could not be set to the task's branch";
	return 0;
}

static int put_on_own_branch(const struct worktree *worktree, struct saved_work *saved,
			     struct error *err)
{
	bool has_moved = saved->commit && !text_same(saved->commit, worktree->base);

	return has_moved ? refs_place_head(worktree, saved, err) : 0;
}

static int keep_apart(const struct worktree *worktree, const struct ending_in_place *ending,
		      struct saved_work *saved, struct error *err)
{
	strings updates = { 0 };

	saved->ref = NULL;
	saved->switched = false;
	if (ending->left && !text_same(ending->left, worktree->base))
		APPEND(updates, pool_format("update %s/%s %s", worktree_ref_space(worktree),
					    worktree->head_ref + strlen("refs/"), ending->left));
	TRY(refs_update(worktree, updates, err));
	saved->side_refs += updates.count;
	return put_on_own_branch(worktree, saved, err);
}

static int move_refs(const struct worktree *worktree, const struct ending_in_place *ending,
		     const struct progress_made *made, struct saved_work *saved, struct error *err)
{
	const char *first = worktree->head_ref;
	/* A detached HEAD is moved before it is left, for the sake of the commits that only it has.
	 */
	const char *tip = text_same(ending->on, first) || (made->before.kind && !first)
				  ? saved->commit
				  : ending->left;

	if (!made->before.kind)
		return move_first_branch(worktree, tip, saved, err);
	TRY(operation_move_refs(worktree, made, tip, ending->on, ending->refs, saved, err));
	if (tip && !text_same(tip, worktree->base))
		saved->ref = first ? text_after(first, "refs/heads/") : "HEAD";
	return 0;
}

static int update_index(const struct worktree *worktree, strings settings,
			const char *const *arguments, strings items, struct error *err)
{
	struct program git = git_knowing_drivers(&worktree->source, settings, arguments);

	program_feed(&git, items);
	git.time_limit = MINUTES(5);
	for (int tries = 1; shelter_run(worktree->folder, git, err) < 0; poll(NULL, 0, LOCK_PAUSE))
		if (!strstr(err->text, "index.lock") || tries++ == LOCK_TRIES)
			return -1;
	return 0;
}

static int list_users_own(const struct repository *source, strings settings, const char *began,
			  strings *paths, struct error *err)
{
	struct program git = git_knowing_drivers(
		source, settings,
		ARGUMENTS("diff-index", "--cached", "--name-only", "-z", "--no-renames",
			  "--ita-invisible-in-index", "--ignore-submodules=none", "--diff-filter=u",
			  began ? began : changes_empty_tree(source), "--"));

	TRY(repository_list(git, '\0', paths, err));
	strings_sort_unique(paths);
	return 0;
}

/*
 * Makes the changes in the user's index that the task made in its own. `entries` are as
 * conflicts_as_entries() gives them, from the tree `began` (NULL for none). Where the user has
 * staged something since, that stays, and `contested` gets the path.
 */
static int apply_to_index(const struct worktree *worktree, const char *began, strings entries,
			  strings *contested, struct error *err)
{
	const struct repository *source = &worktree->source;
	strings settings = { 0 };
	strings users = { 0 };
	strings applied = { 0 };
	strings absent = { 0 };

	TRY(repository_settings(source, &settings, NULL, err));
	TRY(list_users_own(source, settings, began, &users, err));
	FOR_EACH (entry, entries) {
		const char *path = entry_path(*entry);

		if (strings_contain(users, path)) {
			APPEND(*contested, path);
			continue;
		}
		APPEND(applied, *entry);
		/* A conflict has its stage as a third field, and cannot be marked. */
		if (!text_after(*entry, "000000 ") &&
		    text_words(pool_slice(*entry, (size_t)(path - *entry))).count == 2 &&
		    !file_exists(AT_FDCWD, path_join(source->top, path)))
			APPEND(absent, path);
	}
	strings_sort_unique(contested);
	TRY(update_index(worktree, settings, ARGUMENTS("update-index", "-z", "--index-info"),
			 applied, err));

	/* A new entry has no mark of being outside a sparse checkout, and would look deleted. */
	if (absent.count && settings_flag(settings, "core.sparsecheckout"))
		TRY(update_index(worktree, settings,
				 ARGUMENTS("update-index", "--skip-worktree", "-z", "--stdin"),
				 absent, err));
	/* Until then git's plumbing would call each of those files changed. */
	update_index(
		worktree, settings,
		ARGUMENTS("update-index", "-q", "--ignore-submodules", "--unmerged", "--refresh"),
		(strings){ 0 }, err);
	return 0;
}

static void follow_index(const struct worktree *worktree, const struct ending_in_place *ending,
			 strings staged, struct saved_work *saved)
{
	struct error err;

	saved->staged = true;
	for (int stage = 0; stage < STAGES; stage++)
		APPEND(saved->to_review, (struct tree_change){ .from = ending->began.of[stage],
							       .to = ending->staged.of[stage] });
	if (apply_to_index(worktree, ending->began.of[0], staged, &saved->contested, &err) < 0)
		saved->stale_index = pool_copy(err.text);
}

int follow_in_place(const struct worktree *worktree, const struct ending_in_place *ending,
		    struct saved_work *saved, struct error *err)
{
	bool stayed = text_same(ending->on, worktree->head_ref);
	struct progress_made made;
	strings staged = { 0 };

	if (ending->is_altered) {
		saved->not_followed = "the task's history could not be saved as it is";
		return put_on_own_branch(worktree, saved, err);
	}
	if (ending->left && !worktree->head_ref)
		return fail(err, "the manifest of the task's work is malformed");
	TRY(operation_progress(worktree, &made, err));
	if (made.after.kind || made.refusal)
		saved->unfinished = NULL;
	TRY(conflicts_as_entries(&worktree->source, ending->began, ending->staged, &staged, err));
	if (stayed && text_same(saved->commit, worktree->base) && !staged.count &&
	    !operation_has_advanced(&made))
		return 0;
	TRY(find_objection(worktree, ending, &made, staged, saved, err));
	if (!saved->not_followed && move_refs(worktree, ending, &made, saved, err) < 0)
		saved->not_followed = pool_copy(err->text);
	if (saved->not_followed)
		return keep_apart(worktree, ending, saved, err);
	if (!stayed && !text_same(ending->left, worktree->base))
		saved->first_tip = ending->left;
	if (!stayed && saved->commit)
		TRY(switch_branch(worktree, ending->on, operation_branch(&made.before), saved,
				  err));
	if (saved->not_followed)
		return 0;
	if (staged.count)
		follow_index(worktree, ending, staged, saved);
	if (!made.before.kind)
		return 0;
	/* To go on with an index that is behind would undo commits. The reaper tries again. */
	if (saved->stale_index)
		return fail(err, "%s", saved->stale_index);
	TRY(operation_write_state(worktree, &made, err));
	*(made.after.kind ? &saved->goes_on : &saved->ended) = made.before.kind->name;
	return 0;
}
