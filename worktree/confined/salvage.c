#include "worktree/confined/salvage.h"

#include "base/path.h"
#include "base/text.h"
#include "worktree/confined/fetched.h"
#include "worktree/confined/git.h"
#include "worktree/confined/substitute.h"
#include "worktree/in_place/conflicts.h"

/* Each try packs anew. What is still in doubt after so many counts as refused. */
enum { HEAD_TRIES = 200, MADE_TRIES = 1000, FETCHED_TRIES = 100 };

struct salvage {
	struct packing *packing;
	struct trial *trial;
	strings fetched;
	strings losses;
};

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
	bool is_fetched = parent && fetched_covers(work->trial, work->fetched, parent);

	/* The superproject has to name that very commit, which the submodule's remote has. */
	if (packing->worktree->number && is_fetched && packing->head == parent) {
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
	if (fetched_covers(work->trial, work->fetched, substitute.original))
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
	const char *name;
	json_t *object;

	json_object_foreach (refs, name, object) {
		strings *kind = strings_contain(work->fetched, json_string_value(object)) ? &fetched
											  : &made;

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
	const char *field;
	json_t *object;

	json_object_foreach (packing->objects, field, object)
		if (!text_equal(field, "first_tip"))
			APPEND(objects, pool_copy(json_string_value(object)));
	strings_extend(&objects, packing->named.items);
	strings_extend(&objects, ARGUMENTS(packing->worktree->base));
	return objects;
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
	struct salvage work = {
		.packing = packing,
		.trial = trial,
		.fetched = trial->unfiltered.fetched,
	};

	TRY(salvage_head(&work, err));
	if (packing->worktree->in_place && !salvage_in_place(&work, packing->head == head))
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
