#include "store/objects/stand_in_view.h"

#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "store/objects/packer.h"
#include "store/objects/staged.h"
#include "store/objects/view.h"
#include "worktree/host/lfs.h"
#include "worktree/host/stores.h"
#include "worktree/in_place/git_covers.h"

/* With the marks of a bisection, which join the snapshot's refs. */
static int lend_checkout(const struct state *state, struct worktree *part, struct error *err)
{
	autounlock struct repo_store store = repo_store_of(state, part);
	struct program git = packer_git(
		&store,
		ARGUMENTS("for-each-ref", "--format=%(objectname) %(refname)", "refs/bisect"),
		NULL);
	struct program_result marks;

	TRY(staged_lend_checkout(state, part, part->source.git_dir, err));
	TRY(program_run(git, &marks, err));
	TRY(view_add_history(&store, ref_values(marks.output), err));
	part->snapshot.refs = pool_format("%s%s", marks.output, part->snapshot.refs);
	return 0;
}

static const struct worktree *part_with(const struct worktree *surveyed, const char *git_dir)
{
	FOR_EACH_PART (part, surveyed)
		if (text_equal(part->source.common_dir, git_dir))
			return part;
	return NULL;
}

/* Its HEAD and its index may name what the view lacks. */
static bool is_of_another_checkout(const struct worktree *surveyed, const char *path)
{
	FOR_EACH_PART (part, surveyed)
		if (path_within(path, path_join(part->source.common_dir, "worktrees")))
			return text_equal(part->source.git_dir, part->source.common_dir) ||
			       !path_within(path, part->source.git_dir);
	return false;
}

static struct stand_in_part folder_with(const char *path, const char *instead)
{
	return (struct stand_in_part){ .kind = instead ? PART_SHARED : PART_FOLDER,
				       .path = path,
				       .instead = instead };
}

static void add_narrowed(const struct worktree *surveyed, const struct stand_in_part *shown,
			 stand_in_parts *parts)
{
	const char *path = shown->path;
	const char *name = path_name(path);
	const struct worktree *part = part_with(surveyed, path_parent(path));
	const struct worktree *of_lfs = part_with(surveyed, path_parent(path_parent(path)));

	if (is_of_another_checkout(surveyed, path) || (part && text_equal(name, "packed-refs")))
		return;
	if (text_equal(name, "objects")) {
		APPEND(*parts, folder_with(path, part	  ? stores_view(part)
						 : of_lfs ? lfs_lent(of_lfs)
							  : NULL));
	} else if (part && text_equal(name, "refs")) {
		APPEND(*parts, folder_with(path, NULL));
		APPEND(*parts,
		       (struct stand_in_part){ .kind = PART_TEXT,
					       .path = path_join(path_parent(path), "packed-refs"),
					       .text = part->snapshot.refs });
	} else {
		APPEND(*parts, *shown);
	}
}

int stand_in_view_make(const struct in_place *place, const struct state *state,
		       const char *task_folder, struct error *err)
{
	if (place->git || place->all_objects)
		return 0;
	worktree_assign(place->surveyed, task_folder);
	TRY(view_make(state, place->surveyed, err));
	FOR_EACH_PART (part, place->surveyed)
		TRY(lend_checkout(state, part, err));
	FOR_EACH (cover, place->covers->all) {
		stand_in_parts parts = { 0 };

		if (!path_within_any(cover->path, place->git_paths))
			continue;
		FOR_EACH (shown, cover->parts)
			add_narrowed(place->surveyed, shown, &parts);
		if (!place->surveyed && parts.count)
			say("the history in %s is out of sight; --all-objects shows it, stashes "
			    "included",
			    cover->path);
		cover->parts = parts;
	}
	return 0;
}
