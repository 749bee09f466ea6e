/*
 * Confined: takes out of a task's work what the host would refuse, so that the rest is imported.
 * That is history that was fetched only in part, objects that fail git's checks, and unfiltered
 * files.
 *
 * What was only fetched is dropped. A commit that the task made gives way to one with its files,
 * and packing->left_behind says so.
 */
#include "worktree/confined/packing.h"

#include "base/path.h"
#include "base/text.h"
#include "worktree/confined/git.h"
#include "worktree/confined/trial.h"
#include "worktree/host/changes.h"
#include "worktree/in_place/conflicts.h"

#include <unistd.h>

#define INDEX "/tmp/cordon-substitute-index"
#define LINE_MOST "--max-count=100000"

/* Each try packs anew. What is still in doubt after so many counts as refused. */
enum { HEAD_TRIES = 200, MADE_TRIES = 1000, FETCHED_TRIES = 100 };

struct salvage {
	struct packing *packing;
	struct trial *trial;
	strings losses;
};

/* A commit that carries the files of one that the host would refuse. */
struct substitute {
	const char *original;
	const char *root;   /* its parent if no ancestor of the original passes, or NULL */
	const char *merged; /* a second parent, or NULL */
	/* The result: */
	const char *commit; /* NULL if none passes */
	const char *parent; /* the newest on the original's first-parent line that passes */
	strings left_out;   /* the paths whose changes are not in it; "" if they are unknown */
};

static bool is_sound(struct trial *trial, const char *commit)
{
	return commit && trial_passes(trial, list_of(commit));
}

/* Whatever descends from a commit that fails, fails. So the line can be halved. */
static const char *find_parent(struct trial *trial, const struct substitute *substitute)
{
	strings lines;

	if (trial_list(trial, ARGUMENTS("--first-parent", "--parents", LINE_MOST),
		       list_of(substitute->original), &lines, IGNORED) < 0)
		return substitute->root;

	const char *found = substitute->root;
	size_t low = 0;
	size_t high = lines.count;

	/* Most often the last one's parent is the source's, and the first to try. */
	for (size_t at = high - 1; low < high && trial_may_go_on(trial); at = (low + high) / 2) {
		strings words = text_words(lines.items[at]);

		if (words.count > 1 && is_sound(trial, words.items[1])) {
			found = words.items[1];
			high = at;
		} else {
			low = at + 1;
		}
	}
	return found;
}

static const char *commit_tree(const struct substitute *substitute, const char *tree)
{
	const char *time = confined_ask(OFFLINE_GIT("rev-list", "--no-walk", "--no-commit-header",
						    "--format=%ct", substitute->original, "--"));
	uint64_t seconds = 0;
	strings words = CONCAT(ARGUMENTS(
		"commit-tree", "-m", pool_format("Save the files of %.12s", substitute->original),
		"-m", "Its history is incomplete, fails git's checks, or has unfiltered files.",
		tree));

	if (!time || !text_to_number(time, INT32_MAX, &seconds))
		seconds = 0;
	if (substitute->parent)
		strings_extend(&words, ARGUMENTS("-p", substitute->parent));
	if (substitute->merged)
		strings_extend(&words, ARGUMENTS("-p", substitute->merged));

	const char *date = pool_format("DATE=@%llu +0000", (unsigned long long)seconds);

	return confined_ask(
		offline_git(words.items, ARGUMENTS(pool_format("GIT_AUTHOR_%s", date),
						   pool_format("GIT_COMMITTER_%s", date))));
}

static struct program on_index(const char *const *arguments)
{
	return offline_git(arguments, ARGUMENTS("GIT_INDEX_FILE=" INDEX));
}

/* The parent's files with those changes. git passes over a path that no checkout may have. */
static const char *commit_changes(const struct substitute *substitute, strings entries)
{
	const char *start = substitute->parent ? substitute->parent : "--empty";
	struct program update = on_index(ARGUMENTS("update-index", "-z", "--index-info"));
	const char *tree;

	unlink(INDEX);
	program_feed(&update, entries);
	if (confined_run(on_index(ARGUMENTS("read-tree", start)), NULL, IGNORED) < 0 ||
	    confined_run(update, NULL, IGNORED) < 0 ||
	    confined_run(on_index(ARGUMENTS("write-tree", "--missing-ok")), &tree, IGNORED) < 0)
		return NULL;
	return commit_tree(substitute, tree);
}

static void take_changes(struct trial *trial, struct substitute *substitute, strings *taken,
			 const char *const *entries, size_t count)
{
	strings wanted = CONCAT(taken->items);
	bool may_try = trial_may_go_on(trial);

	for (size_t i = 0; may_try && i < count; i++)
		APPEND(wanted, entries[i]);

	const char *commit = may_try ? commit_changes(substitute, wanted) : NULL;

	if (is_sound(trial, commit)) {
		substitute->commit = commit;
		*taken = wanted;
	} else if (may_try && count > 1) {
		take_changes(trial, substitute, taken, entries, count / 2);
		take_changes(trial, substitute, taken, entries + count / 2, count - count / 2);
	}
}

static int list_changes(const char *from, const struct substitute *substitute, change_list *changes)
{
	return confined_diff(OFFLINE_GIT("diff-tree", "-r", "-z", from, substitute->original),
			     changes, IGNORED);
}

/* The same original gives the same commit. */
static void substitute_make(struct trial *trial, struct substitute *substitute)
{
	substitute->parent = find_parent(trial, substitute);
	substitute->commit =
		commit_tree(substitute, pool_format("%s^{tree}", substitute->original));
	if (is_sound(trial, substitute->commit))
		return;

	const char *start = substitute->parent ? substitute->parent
					       : changes_empty_tree(&trial->worktree->source);
	strings taken = { 0 };
	strings hopeful = { 0 };
	change_list all = { 0 };
	change_list left = { 0 };

	substitute->commit = NULL;
	list_changes(start, substitute, &all);
	/* Those that are known to fail cost no tries. */
	FOR_EACH (change, all)
		if (!strings_contain(trial->unfiltered.blobs, change->object))
			APPEND(hopeful, change->after);
	if (hopeful.count)
		take_changes(trial, substitute, &taken, hopeful.items, hopeful.count);
	/* By looking: it may have been only the form of a tree that git disliked. */
	if (list_changes(substitute->commit ? substitute->commit : start, substitute, &left) < 0)
		APPEND(substitute->left_out, "");
	FOR_EACH (change, left)
		APPEND(substitute->left_out, change->path);
}

static bool passes(struct salvage *work, strings objects)
{
	return !objects.count || trial_passes(work->trial, objects);
}

/* So that a commit which is merged already is not merged a second time. */
static const char *merged_previous(const struct packing *packing)
{
	const char *previous = packing->worktree->previous;
	const char *second = previous ? confined_ask(GIT("rev-parse", "--verify",
							 pool_format("%s^2", packing->head)))
				      : NULL;

	return same_name(second, previous) ? previous : NULL;
}

static void note_left_out(struct salvage *work, const char *path, const char *why)
{
	bool is_unfiltered = strings_contain(work->trial->unfiltered.paths, path);

	if (!work->packing->order->without_files)
		left_unsaved(&work->packing->left,
			     path[0] ? path_join(INNER_WORK, path) : INNER_WORK,
			     is_unfiltered ? "it did not go through its git filter"
					   : "it fails git's checks");
	if (!is_unfiltered)
		APPEND(work->losses,
		       path[0] ? pool_format("%.200s, which git finds fault with", path)
			       : pool_format("a part of the files (%.300s)", why));
}

/* It stands for all that follows from it. */
static const char *describe_unfiltered(strings paths)
{
	enum { NAMED_MOST = 5 };
	strings named = { 0 };

	FOR_EACH (path, paths)
		if (named.count < NAMED_MOST)
			APPEND(named, pool_format("%.200s", *path));
	if (paths.count > named.count)
		APPEND(named, pool_format("%zu more", paths.count - named.count));
	return pool_format("%s, which did not go through a git filter; of commits with that, only "
			   "the other files are saved",
			   text_join(named, ", "));
}

static int salvage_head(struct salvage *work, struct error *err)
{
	struct packing *packing = work->packing;
	const char *parent = packing->parent;

	if (passes(work, list_of(packing->head)))
		return 0;

	const struct error why = work->trial->why;
	bool is_fetched = parent && trial_is_fetched(work->trial, parent);

	/* The superproject has to name that very commit, which the submodule's remote has. */
	if (packing->worktree->source.superproject && is_fetched && packing->head == parent) {
		packing->head = packing->parent = packing->worktree->base;
		return 0;
	}

	struct substitute substitute = { .original = packing->head,
					 .root = packing->worktree->base,
					 .merged = merged_previous(packing) };

	if (!passes(work, list_of(substitute.root)))
		substitute.root = NULL;
	work->trial->tries_left = HEAD_TRIES;
	substitute_make(work->trial, &substitute);

	bool has_commits = same_name(parent, substitute.parent);

	/* With no file saved the branch is at an ancestor, which must not undo an earlier run. */
	if (!substitute.commit && !has_commits &&
	    (!substitute.parent || packing->worktree->previous))
		return fail(err, "the task's history cannot be saved: %s", why.text);

	const char *saved = substitute.commit ? substitute.commit : substitute.parent;

	/* The manifest calls the head uncommitted work if the two differ. */
	if (packing->head == parent || !substitute.commit)
		packing->parent = saved;
	packing->head = saved;
	if (parent && !has_commits && !is_fetched)
		APPEND(work->losses,
		       pool_format("the task's commits up to %.12s, of which only the files are "
				   "saved; %.200s; if they build on what it fetched, fetch that "
				   "here too",
				   parent, why.text));
	FOR_EACH (path, substitute.left_out)
		note_left_out(work, *path, why.text);
	return 0;
}

static strings objects_of(const json_t *refs, const char *const *names, size_t count)
{
	strings objects = { 0 };

	for (size_t i = 0; i < count; i++)
		APPEND(objects, json_get_text(refs, names[i]));
	return objects;
}

static void find_refused(struct salvage *work, const char *const *names, size_t count,
			 strings *refused)
{
	bool may_try = count && trial_may_go_on(work->trial);

	if (may_try && passes(work, objects_of(work->packing->refs, names, count)))
		return;
	if (may_try && count > 1) {
		find_refused(work, names, count / 2, refused);
		find_refused(work, names + count / 2, count - count / 2, refused);
		return;
	}
	for (size_t i = 0; i < count; i++)
		APPEND(*refused, names[i]);
}

static void salvage_ref(struct salvage *work, const char *name)
{
	struct packing *packing = work->packing;
	struct substitute substitute = {
		.original = json_get_text(packing->refs, name),
		.root = text_after(name, "nested/") ? NULL : packing->worktree->base,
	};

	json_object_del(packing->refs, name);
	if (trial_is_fetched(work->trial, substitute.original))
		return;
	if (trial_may_go_on(work->trial))
		substitute_make(work->trial, &substitute);
	if (substitute.commit)
		json_object_set_new(packing->refs, name, json_string(substitute.commit));
	APPEND(work->losses,
	       pool_format("%.200s, whose history is incomplete or fails git's checks", name));
}

/* Those that the task may have made first, while there is time. */
static void salvage_refs(struct salvage *work)
{
	json_t *refs = work->packing->refs;
	strings made = { 0 };
	strings fetched = { 0 };
	strings refused = { 0 };

	FOR_EACH_MEMBER (name, object, refs) {
		bool is_fetched =
			strings_contain(work->trial->unfiltered.fetched, json_string_value(object));
		strings *kind = is_fetched ? &fetched : &made;

		APPEND(*kind, pool_copy(name));
	}
	work->trial->tries_left = MADE_TRIES;
	find_refused(work, made.items, made.count, &refused);
	FOR_EACH (each, refused)
		salvage_ref(work, *each);
	refused = (strings){ 0 };
	work->trial->tries_left = FETCHED_TRIES;
	find_refused(work, fetched.items, fetched.count, &refused);
	FOR_EACH (each, refused)
		json_object_del(refs, *each);
}

static strings index_objects(const struct packing *packing)
{
	strings objects = { 0 };

	FOR_EACH_MEMBER (field, object, packing->objects)
		if (!text_equal(field, "first_tip"))
			APPEND(objects, pool_copy(json_string_value(object)));
	return CONCAT(objects.items, packing->named.items, ARGUMENTS(packing->worktree->base));
}

/* Returns whether the user's HEAD and index can follow the task's. */
static bool salvage_in_place(struct salvage *work, bool has_own_head)
{
	struct packing *packing = work->packing;
	const char *first = packing->worktree->head_ref;
	const char *left = json_get_text(packing->objects, "first_tip");
	const char *staged = json_get_text(packing->objects, conflicts_field("staged", 0));
	bool can_follow = has_own_head && passes(work, index_objects(packing));

	if (left && first && !(can_follow && passes(work, list_of(left)))) {
		json_object_del(packing->objects, "first_tip");
		if (!same_name(left, packing->worktree->base))
			side_refs_keep(packing, first + strlen("refs/"), left);
	}
	if (can_follow)
		return true;

	const char *committed = confined_object(packing->parent, "tree");
	const char *began = json_get_text(packing->objects, conflicts_field("began", 0));

	if (staged && !same_name(staged, committed) && !same_name(staged, began))
		APPEND(work->losses, "what the task staged");
	json_object_clear(packing->objects);
	packing->named = (strings){ 0 };
	return false;
}

int salvage(struct packing *packing, struct trial *trial, struct error *err)
{
	const char *head = packing->head;
	struct salvage work = { .packing = packing, .trial = trial };

	TRY(salvage_head(&work, err));
	if (git_kind(packing->worktree)->shares_head &&
	    !salvage_in_place(&work, packing->head == head))
		json_object_set_new(packing->objects, IS_ALTERED, json_true());
	salvage_refs(&work);
	if (trial->unfiltered.paths.count)
		packing->left_behind = describe_unfiltered(trial->unfiltered.paths);
	if (work.losses.count && !packing->left_behind)
		packing->left_behind = work.losses.count == 1 ? work.losses.items[0]
							      : pool_format("%s, and %zu more",
									    work.losses.items[0],
									    work.losses.count - 1);
	return 0;
}
