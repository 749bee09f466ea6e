#include "worktree/host/refs.h"

#include "base/files.h"
#include "base/path.h"
#include "base/prefix.h"
#include "base/text.h"
#include "common/patterns.h"
#include "worktree/host/durable.h"
#include "worktree/host/shelter.h"
#include "worktree/lists.h"

#include <unistd.h>

/* In origin/: the side refs that the last save from this git directory had. */
#define SAVED_NAMES "saved-refs"

struct program refs_fed_git(const struct worktree *worktree, const char *const *arguments,
			    strings lines, const char *const *variables)
{
	struct program git = repository_git(&worktree->source, arguments, variables);

	git.time_limit = CHECK_WAIT;
	return program_given(git, pool_format("%s\n", text_join(lines, "\n")));
}

int refs_check_ancestor(const struct worktree *worktree, const char *older, const char *newer,
			struct error *err)
{
	struct program git =
		refs_fed_git(worktree, ARGUMENTS("merge-base", "--is-ancestor", older, newer),
			     (strings){ 0 }, NULL);

	return program_run(git, NULL, err);
}

static const char *log_message(const struct worktree *worktree)
{
	return pool_format("cordon: %s", worktree->run_id);
}

int refs_update(const struct worktree *worktree, strings updates, struct error *err)
{
	if (!updates.count)
		return 0;

	struct program git = refs_fed_git(
		worktree,
		ARGUMENTS("update-ref", "--no-deref", "-m", log_message(worktree), "--stdin"),
		updates, NULL);

	if (shelter_run(worktree->folder, git, err) < 0)
		return fail_within(err, "cannot update the refs of %s", worktree->source.top);
	return 0;
}

/* git checks the rest; this keeps a name inside its place and inside one line of git's input. */
static bool is_side_ref_name(const char *name)
{
	for (const char *at = name; *at; at++)
		if ((unsigned char)*at <= ' ')
			return false;
	return !strstr(name, "..") &&
	       name_matches(
		       name,
		       "heads/* tags/* notes/* stash/* detached/* nested/* worktrees/* other/*");
}

static const char *side_ref_update(const struct worktree *worktree, struct side_ref ref)
{
	return pool_format("update %s/%s %s", worktree_ref_space(worktree),
			   is_side_ref_name(ref.name) ? ref.name
						      : pool_format("other/%s", ref.object),
			   ref.object);
}

/*
 * git takes all or none, so halving finds the few that it objects to: a name that is too long, or
 * heads/a/b where an earlier run has left heads/a.
 */
int refs_keep(const struct worktree *worktree, side_ref_list refs, struct error *err)
{
	size_t half = refs.count / 2;
	strings updates = { 0 };

	FOR_EACH (ref, refs)
		APPEND(updates, side_ref_update(worktree, *ref));
	if (!refs.count || refs_update(worktree, updates, err) == 0)
		return 0;
	if (half) {
		TRY(refs_keep(worktree, (side_ref_list){ .items = refs.items, .count = half },
			      err));
		return refs_keep(
			worktree,
			(side_ref_list){ .items = refs.items + half, .count = refs.count - half },
			err);
	}
	updates.items[0] = side_ref_update(
		worktree, (struct side_ref){ .name = "", .object = refs.items[0].object });
	return refs_update(worktree, updates, err);
}

static const char *keep_as_earlier(const struct worktree *worktree, const char *object)
{
	return pool_format("update %s/earlier/%.12s %s", worktree_ref_space(worktree), object,
			   object);
}

/*
 * A later run of a task can give a side ref's name, such as stash/0 or worktrees/fix, to other
 * work, or give it up, as by `git stash pop`. A task that has been slimmed and checked out anew has
 * given up nothing of that: the ref is the only copy, and still counts for a merge.
 */
int refs_keep_replaced(const struct worktree *worktree, side_ref_list refs, struct error *err)
{
	const char *space = worktree_ref_space(worktree);
	const char *path = path_join(worktree_origin(worktree), SAVED_NAMES);
	const bool is_noted = git_kind(worktree)->has_own_files;
	strings before = list_from_file(path, MIB(16), '\n');
	strings present = { 0 };
	strings names = { 0 };
	strings objects = { 0 };
	strings updates = { 0 };

	if (!refs.count && !before.count)
		return 0;
	TRY(repository_lines(&worktree->source,
			     ARGUMENTS("for-each-ref", "--format=%(refname) %(objectname)",
				       pool_format("%s/", space)),
			     &present, err));
	strings_sort_unique(&present);
	FOR_EACH (ref, refs) {
		APPEND(objects, ref->object);
		if (is_side_ref_name(ref->name))
			APPEND(names, ref->name);
	}
	strings_sort_unique(&objects);
	strings_sort_unique(&names);
	FOR_EACH (ref, refs) {
		const char *old = strings_after(present, pool_format("%s/%s ", space, ref->name));

		if (old && !strings_contain(objects, old) &&
		    refs_check_ancestor(worktree, old, ref->object, err) < 0)
			APPEND(updates,
			       is_noted && !strings_contain(before, ref->name)
				       ? side_ref_update(
						 worktree,
						 (struct side_ref){ .name = "", .object = old })
				       : keep_as_earlier(worktree, old));
	}
	FOR_EACH (name, list_without(before, names)) {
		const char *old = strings_after(present, pool_format("%s/%s ", space, *name));

		if (old && !strings_contain(objects, old))
			APPEND(updates, keep_as_earlier(worktree, old));
		if (old)
			APPEND(updates, pool_format("delete %s/%s %s", space, *name, old));
	}
	TRY(refs_update(worktree, strings_sorted(updates), err));
	if (is_noted)
		replace_file(AT_FDCWD, path, text_join(names, "\n"));
	return 0;
}

static bool has_file(const struct repository *source, const char *name)
{
	return access(path_join(source->common_dir, name), F_OK) == 0;
}

/*
 * A loose pin that a power cut empties is mended later, so a launch need not wait for the disk. But
 * a reftable or packed-refs that is rewritten for the pin's sake holds all of the user's refs.
 */
int refs_pin(const struct worktree *worktree, bool pinned, struct error *err)
{
	const char *pin = pool_format("%s/base", worktree_ref_space(worktree));
	struct worktree own = *worktree;

	/* In place the user's HEAD holds it, and a launch cannot spare the time. */
	if (!worktree->base || !git_kind(worktree)->pins_base)
		return 0;

	bool is_in_table =
		has_file(&own.source, "reftable") || (!pinned && !has_file(&own.source, pin));

	/* A loose ref is deleted without a write, so this costs only if it was packed meanwhile. */
	own.source.syncs = own.source.syncs || is_in_table || !pinned;

	struct program git = pinned ? HOST_GIT(&own.source, "update-ref", pin, worktree->base)
				    : HOST_GIT(&own.source, "update-ref", "-d", pin);

	if (shelter_run(worktree->folder, git, err) < 0)
		return fail_within(err, "cannot %s %s in %s", pinned ? "make" : "delete", pin,
				   worktree->source.top);
	return is_in_table ? durable_ref_tables(&own.source, err) : 0;
}

int refs_switch(const struct worktree *worktree, const char *branch, struct error *err)
{
	struct program git = refs_fed_git(worktree,
					  ARGUMENTS("symbolic-ref", "-m", log_message(worktree),
						    "HEAD", pool_format("refs/heads/%s", branch)),
					  (strings){ 0 }, NULL);

	return shelter_run(worktree->folder, git, err);
}

bool refs_is_at(const struct worktree *worktree, const char *ref, const char *commit)
{
	const char *present = repository_ask(
		&worktree->source, ARGUMENTS("rev-parse", "--verify", "--end-of-options", ref));

	return same_name(present, commit);
}

/* "create" is a compare-and-swap from nothing. An earlier attempt may have done it already. */
int refs_create(const struct worktree *worktree, const char *ref, const char *commit,
		struct error *err)
{
	strings update = list_of(pool_format("create %s %s", ref, commit));

	return refs_update(worktree, update, err) == 0 || refs_is_at(worktree, ref, commit) ? 0
											    : -1;
}

bool refs_is_merged(const struct worktree *worktree, const char *commit)
{
	strings branches = { 0 };

	if (commit && repository_lines(&worktree->source,
				       ARGUMENTS("for-each-ref", "--format=%(refname:strip=2)",
						 "--contains", commit, "refs/heads"),
				       &branches, IGNORED) == 0)
		FOR_EACH (branch, branches)
			if (!text_after(*branch, "cordon/"))
				return true;
	return false;
}

bool refs_is_checked_out(const struct worktree *worktree, const char *branch)
{
	const char *list =
		repository_ask(&worktree->source, ARGUMENTS("worktree", "list", "--porcelain"));

	return !list || strstr(pool_format("%s\n", list), pool_format("\nbranch %s\n", branch));
}

void refs_add_move(const struct worktree *worktree, const char *ref, const char *from,
		   const char *to, struct saved_work *saved, strings *updates)
{
	if (!from || text_made_of(from, "0")) {
		APPEND(*updates, pool_format("create %s %s", ref, to));
		return;
	}
	APPEND(*updates, pool_format("update %s %s %s", ref, to, from));
	if (refs_check_ancestor(worktree, from, to, IGNORED) == 0)
		return;

	const char *keep = keep_as_earlier(worktree, from);

	/* git refuses two commands for one ref. */
	if (texts_contain(updates->items, updates->count, keep))
		return;
	APPEND(*updates, keep);
	saved->side_refs++;
}

int refs_move(const struct worktree *worktree, const char *ref, const char *from, const char *to,
	      struct saved_work *saved, struct error *err)
{
	size_t side_refs = saved->side_refs;
	strings updates = { 0 };

	refs_add_move(worktree, ref, from, to, saved, &updates);
	if (refs_update(worktree, updates, err) == 0)
		return 0;
	saved->side_refs = side_refs;
	return refs_is_at(worktree, ref, to) ? 0 : -1;
}

static const char *tree_and_parents(const struct worktree *worktree, const char *commit)
{
	return repository_ask(&worktree->source,
			      ARGUMENTS("rev-parse", pool_format("%s^{tree}", commit),
					pool_format("%s^@", commit)));
}

/*
 * A commit of leftovers has the time of the task's end. If a full disk kept that out of the
 * journal, an earlier attempt has put the same commit with another time on the branch.
 */
static bool adopt_twin(const struct worktree *worktree, const char *branch,
		       struct saved_work *saved)
{
	const char *present;

	if (!saved->leftovers ||
	    repository_resolve(&worktree->source, branch, &present, IGNORED) < 0)
		return false;

	const char *theirs = tree_and_parents(worktree, present);
	const char *ours = tree_and_parents(worktree, saved->commit);

	if (!same_name(theirs, ours))
		return false;
	saved->commit = present;
	return true;
}

/* Whether a ref has the name, or one that it cannot exist beside: cordon, or cordon/NAME/more. */
static bool is_name_taken(const struct worktree *worktree, const char *branch)
{
	const char *above = path_parent(branch);
	strings refs = repository_items(
		HOST_GIT(&worktree->source, "for-each-ref", "--format=%(refname)", above), '\n');

	FOR_EACH (ref, refs)
		if (text_equal(*ref, above) || path_within(*ref, branch))
			return true;
	return false;
}

const char *refs_users_tip(const struct worktree *worktree, const char *tip)
{
	const char *own = worktree->previous ?: worktree->base;

	return !tip || text_same(tip, own) ||
			       (own && refs_check_ancestor(worktree, tip, own, IGNORED) == 0)
		       ? NULL
		       : tip;
}

/* Where the branch is, if the task's work may take its place. */
static const char *replaceable_tip(const struct worktree *worktree, const char *branch,
				   const char *commit)
{
	const char *tip;

	if (!worktree->previous || repository_resolve(&worktree->source, branch, &tip, IGNORED) < 0)
		return NULL;
	return text_equal(tip, worktree->previous) ||
			       (refs_users_tip(worktree, tip) &&
				refs_check_ancestor(worktree, tip, commit, IGNORED) == 0)
		       ? tip
		       : NULL;
}

int refs_place_head(const struct worktree *worktree, struct saved_work *saved, struct error *err)
{
	const char *branch = pool_format("refs/heads/%s", worktree->branch);
	const char *beside = pool_format("%s/head", worktree_ref_space(worktree));
	const char *earlier;

	saved->ref = worktree->branch;
	if (refs_create(worktree, branch, saved->commit, err) == 0 ||
	    adopt_twin(worktree, branch, saved))
		return 0;

	const char *tip = replaceable_tip(worktree, branch, saved->commit);

	/* Under a checkout, its files would look like a change that undoes the task's. */
	if (tip && !refs_is_checked_out(worktree, branch)) {
		TRY(refs_move(worktree, branch, tip, saved->commit, saved, err));
		/* It goes along, or it would pass for work that the branch lacks. */
		return repository_resolve(&worktree->source, beside, &earlier, err) == 0
			       ? refs_move(worktree, beside, earlier, saved->commit, saved, err)
			       : 0;
	}
	/* A lock or a full disk is told as what it is, and the save is tried again. */
	if (!is_name_taken(worktree, branch))
		return -1;
	saved->displaced = true;
	saved->ref = beside;
	return repository_resolve(&worktree->source, saved->ref, &earlier, err) == 0
		       ? refs_move(worktree, saved->ref, earlier, saved->commit, saved, err)
		       : refs_create(worktree, saved->ref, saved->commit, err);
}
