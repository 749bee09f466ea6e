#include "worktree/in_place/operation_follow.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "worktree/in_place/operation_check.h"

#include <unistd.h>

static const char *const autostashes[] = { "MERGE_AUTOSTASH", "rebase-merge/autostash",
					   "rebase-apply/autostash" };

/* It is there once the user's repository has begun to follow. */
static const char *mark_of(const struct worktree *worktree)
{
	return path_join(worktree_origin(worktree), "following");
}

/* Git leaves that one behind when an operation ends. */
static bool outlasts(const char *name)
{
	return text_equal(name, "ORIG_HEAD");
}

int operation_progress(const struct worktree *worktree, struct progress_made *made,
		       struct error *err)
{
	struct operation tasks;
	struct error refusal;

	*made = (struct progress_made){ 0 };
	TRY(operation_read(path_join(worktree_origin(worktree), OPERATION_FOLDER), caller()->id,
			   &made->before, err));
	if (made->before.kind &&
	    (operation_read(worktree_git_dir(worktree), caller()->id, &tasks, &refusal) < 0 ||
	     operation_check(&worktree->source, &made->before, &tasks, &made->after, &refusal) < 0))
		made->refusal = pool_copy(refusal.text);
	return 0;
}

static strings names_that_differ(const struct operation *one, const struct operation *other)
{
	strings names = { 0 };

	FOR_EACH (file, one->files)
		if (!outlasts(file->name) &&
		    !state_files_equal(file, operation_file(other, file->name)))
			APPEND(names, file->name);
	FOR_EACH (file, other->files)
		if (!outlasts(file->name) && !operation_file(one, file->name))
			APPEND(names, file->name);
	return names;
}

bool operation_has_advanced(const struct progress_made *made)
{
	return made->refusal || names_that_differ(&made->before, &made->after).count;
}

const char *operation_objection(const struct worktree *worktree, const struct progress_made *made)
{
	bool has_begun = access(mark_of(worktree), F_OK) == 0;
	struct operation present;
	struct error err;

	if (made->refusal)
		return made->refusal;
	if (operation_of(&worktree->source, &present, &err) < 0)
		return pool_copy(err.text);
	if (!made->before.kind && present.kind)
		return pool_format("the checkout is in the middle of %s", present.kind->name);

	FOR_EACH (name, names_that_differ(&made->before, &present))
		if (!has_begun || !state_files_equal(operation_file(&present, *name),
						     operation_file(&made->after, *name)))
			return pool_format("you went on with %s, or ended it, while the task ran",
					   made->before.kind ? made->before.kind->name : "it");
	return NULL;
}

/* By the user's own list, and from where it says: a branch that has moved since stops them all. */
static void add_branches(const struct worktree *worktree, const struct progress_made *made,
			 const char *on, const json_t *tips, struct saved_work *saved,
			 strings *updates)
{
	FOR_EACH (ref, operation_list_refs(&worktree->source, &made->before)) {
		const char *name = ref->name + strlen("refs/");
		const char *aside = json_get_text(tips, text_encode(name));
		const char *tip = on && text_equal(on, ref->name) ? saved->commit : aside;

		if (!tip)
			continue;
		if (!refs_is_at(worktree, ref->name, tip))
			refs_add_move(worktree, ref->name, ref->from, tip, saved, updates);
		if (!aside)
			continue;
		APPEND(*updates, pool_format("delete %s/%s", worktree_ref_space(worktree), name));
		saved->side_refs--;
		APPEND(saved->to_review, (struct tree_change){ .from = worktree->base, .to = tip });
		APPEND(saved->moved, ref->name);
	}
}

/* The task's git has applied it or stashed it, unless the task just deleted the state. */
static void keep_autostash(const struct worktree *worktree, const struct progress_made *made,
			   struct saved_work *saved, strings *updates)
{
	for (size_t i = 0; i < COUNT(autostashes); i++) {
		const char *commit = operation_value(&made->before, autostashes[i]);

		if (!repository_is_object_name(&worktree->source, commit))
			continue;
		APPEND(*updates,
		       pool_format("update %s/autostash %s", worktree_ref_space(worktree), commit));
		saved->side_refs++;
		return;
	}
}

/* What the user's git will check out, or set a branch to, when it goes on. */
static void note_for_review(const struct worktree *worktree, const struct progress_made *made,
			    const char *name, struct saved_work *saved)
{
	const struct operation one = { .files = { .items = (struct state_file *)operation_file(
							  &made->after, name),
						  .count = 1 } };
	strings known = operation_list_objects(&worktree->source, &made->before);

	FOR_EACH (object, operation_list_objects(&worktree->source, &one))
		if (!strings_contain(known, *object) && !text_made_of(*object, "0"))
			APPEND(saved->to_review,
			       (struct tree_change){ .from = worktree->base, .to = *object });
}

static void add_state_refs(const struct worktree *worktree, const struct progress_made *made,
			   struct saved_work *saved, strings *updates)
{
	FOR_EACH (name, names_that_differ(&made->before, &made->after)) {
		const struct state_kind *kind = state_kind_of(*name);
		const char *object = operation_value(&made->after, *name);

		if (kind->is_ref)
			APPEND(*updates, object ? pool_format("update %s %s", *name, object)
						: pool_format("delete %s", *name));
		if (object && (text_after(*name, LABELS) || kind->rule == STATE_REF_LIST))
			note_for_review(worktree, made, *name, saved);
	}
}

int operation_move_refs(const struct worktree *worktree, const struct progress_made *made,
			const char *tip, const char *on, const json_t *tips,
			struct saved_work *saved, struct error *err)
{
	const char *first = worktree->head_ref ? worktree->head_ref : "HEAD";
	struct saved_work result = *saved;
	strings updates = { 0 };

	if (tip && !refs_is_at(worktree, first, tip))
		refs_add_move(worktree, first, worktree->base, tip, &result, &updates);
	if (!made->after.kind) {
		add_branches(worktree, made, on, tips, &result, &updates);
		keep_autostash(worktree, made, &result, &updates);
	}
	add_state_refs(worktree, made, &result, &updates);
	if (create_file(AT_FDCWD, mark_of(worktree), "") < 0 && errno != EEXIST)
		return fail_errno(err, "cannot make %s", mark_of(worktree));
	TRY(refs_update(worktree, updates, err));
	*saved = result;
	return 0;
}

static int write_file(const char *git_dir, const char *name, const struct state_file *file,
		      struct error *err)
{
	const char *path = path_join(git_dir, name);

	if (file ? replace_file(AT_FDCWD, path, file->text) < 0
		 : unlink(path) < 0 && errno != ENOENT)
		return fail_errno(err, "cannot update %s", path);
	return 0;
}

int operation_write_state(const struct worktree *worktree, const struct progress_made *made,
			  struct error *err)
{
	const char *git_dir = worktree->source.git_dir;
	strings changed = names_that_differ(&made->before, &made->after);
	ACT_ON_FILES_AS(worktree->source.owner);

	/* Or rerere would take the next conflict's resolution for that of the last. */
	if (changed.count)
		TRY(write_file(git_dir, "MERGE_RR", NULL, err));
	FOR_EACH (name, changed)
		if (!state_kind_of(*name)->is_ref)
			TRY(write_file(git_dir, *name, operation_file(&made->after, *name), err));
	/* Git takes an empty one for an operation too. One that is still in use stays. */
	for (const char *const *folder = operation_folders; *folder; folder++)
		rmdir(path_join(git_dir, *folder));
	return 0;
}
