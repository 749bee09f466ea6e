#include "worktree/host/task_refs.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/state.h"
#include "worktree/host/merged.h"
#include "worktree/host/refs.h"

/* Each costs several runs of git. Side refs past that many count as not merged. */
enum { EXAMINED_MOST = 100 };

/* HEAD is detached meanwhile, so `git worktree list` does not show the branch. */
static bool is_being_rewritten(const struct worktree *part, const char *ref)
{
	static const char *const files[] = { "rebase-merge/head-name", "rebase-apply/head-name",
					     "BISECT_START" };
	const char *linked = path_join(part->source.common_dir, "worktrees");
	strings git_dirs = { 0 };

	APPEND(git_dirs, part->source.common_dir);
	FOR_EACH (name, names_in(AT_FDCWD, linked))
		APPEND(git_dirs, path_join(linked, *name));
	FOR_EACH (git_dir, git_dirs)
		for (size_t i = 0; i < COUNT(files); i++) {
			const char *text = repository_file(&part->source, *git_dir, files[i]);
			const char *name = text ? text_trim(pool_copy(text)) : "";

			if (text_equal(name, ref) || text_equal(name, part->branch))
				return true;
		}
	return false;
}

static bool holds_nothing_new(const struct worktree *part, const char *commit)
{
	/* A task can start from another's branch, and change nothing. */
	return branch_is_merged(part, commit) ||
	       (text_same(commit, part->base) && refs_is_merged(part, commit));
}

static enum ref_role role_of(const struct worktree *part, const char *side)
{
	if (!side || text_equal(side, "head"))
		return part->source.superproject ? REF_SUBMODULE_BRANCH : REF_BRANCH;
	return text_after(side, "earlier/") ? REF_SUPERSEDED : REF_SIDE;
}

static int find_in_part(const struct worktree *part, const char *merged, task_refs *refs,
			struct error *err)
{
	enum { OBJECT, TYPE, NAME };
	const char *branch = pool_format("refs/heads/%s", part->branch);
	const char *space = part->run_id ? pool_format("%s/", worktree_ref_space(part)) : NULL;
	strings lines = { 0 };
	size_t examined = 0;

	TRY(repository_lines(&part->source,
			     ARGUMENTS("for-each-ref",
				       "--format=%(objectname) %(objecttype) %(refname)", branch,
				       space),
			     &lines, err));
	FOR_EACH (line, lines) {
		strings fields = text_pieces(*line, ' ');

		if (fields.count <= NAME)
			continue;

		struct task_ref ref = { part, fields.items[NAME], fields.items[OBJECT] };
		const char *side = space ? text_after(ref.name, space) : NULL;

		/* The pin goes with the task's folder. */
		if (side ? text_equal(side, "base")
			 : !part->previous || !text_equal(ref.name, branch))
			continue;
		ref.role = role_of(part, side);
		ref.is_checked_out = !side && (refs_is_checked_out(part, branch) ||
					       is_being_rewritten(part, branch));
		/* A stash has more in it than its own tree, and a tag has a message. */
		ref.is_merged = text_same(ref.object, merged) ||
				(text_equal(fields.items[TYPE], "commit") &&
				 !(side && text_after(side, "stash/")) &&
				 (ref.role == REF_BRANCH || ++examined <= EXAMINED_MOST) &&
				 holds_nothing_new(part, ref.object));
		APPEND(*refs, ref);
	}
	return 0;
}

int task_refs_find(const struct worktree *worktree, const char *merged, task_refs *refs,
		   struct error *err)
{
	FOR_EACH_PART (part, worktree)
		if (worktree_check_source(part, IGNORED) == 0)
			TRY(find_in_part(part, merged, refs, err));
	return 0;
}

const char *task_ref_shown(const struct task_ref *ref)
{
	const char *name = text_after(ref->name, "refs/heads/") ?: ref->name;

	return ref->part->number ? pool_format("%s of %s", name, worktree_part_name(ref->part))
				 : name;
}

int task_refs_delete(const struct worktree *worktree, task_refs refs, struct error *err)
{
	FOR_EACH_PART (part, worktree) {
		struct worktree own = *part;
		strings updates = { 0 };

		FOR_EACH (ref, refs)
			if (ref->part->number == part->number)
				APPEND(updates,
				       pool_format("delete %s %s", ref->name, ref->object));
		own.run_id = own.run_id ?: "";
		/* git may rewrite packed-refs for it, which holds all of the user's refs. */
		own.source.syncs = true;
		TRY(refs_update(&own, updates, err));
	}
	return 0;
}

int task_refs_recall(const struct repository *source, const char *branch, struct worktree *worktree,
		     struct error *err)
{
	const char *ref = pool_format("refs/heads/%s", branch);
	strings messages = { 0 };

	*worktree = (struct worktree){
		.source = *source, .folder = source->common_dir, .branch = branch, .place = ""
	};
	if (repository_resolve(source, ref, &worktree->previous, IGNORED) < 0)
		return 0;
	TRY(repository_lines(source,
			     ARGUMENTS("log", "--walk-reflogs", "--no-show-signature",
				       "--format=%gs", ref, "--"),
			     &messages, err));

	const char *digits = messages.count ? text_after(messages.items[messages.count - 1],
							 "cordon: " RUN_ID_PREFIX)
					    : NULL;

	if (digits && text_made_of(digits, TEXT_HEX))
		worktree->run_id = pool_format(RUN_ID_PREFIX "%s", digits);
	return 1;
}
