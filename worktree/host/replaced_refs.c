#include "worktree/host/replaced_refs.h"

#include "base/prefix.h"

static bool is_ancestor(const struct worktree *worktree, const char *older, const char *newer)
{
	struct program git = repository_git(
		&worktree->source, ARGUMENTS("merge-base", "--is-ancestor", older, newer), NULL);
	struct error ignored;

	return program_run(&git, NULL, &ignored) == 0;
}

int replaced_refs_keep(const struct worktree *worktree, side_ref_list refs, struct error *err)
{
	const char *space = worktree_ref_space(worktree);
	strings present = { 0 };
	strings objects = { 0 };
	strings updates = { 0 };

	if (!refs.count)
		return 0;

	struct program git =
		repository_git(&worktree->source,
			       ARGUMENTS("for-each-ref", "--format=%(refname) %(objectname)",
					 pool_format("%s/", space)),
			       NULL);

	TRY(repository_list(&git, '\n', &present, err));
	strings_sort_unique(&present);
	FOR_EACH (ref, refs)
		APPEND(objects, ref->object);
	strings_sort_unique(&objects);
	FOR_EACH (ref, refs) {
		const char *old = strings_after(present, pool_format("%s/%s ", space, ref->name));

		if (old && !strings_contain(objects, old) &&
		    !is_ancestor(worktree, old, ref->object))
			APPEND(updates, pool_format("update %s/earlier/%.12s %s", space, old, old));
	}
	strings_sort_unique(&updates);
	return updates.count ? refs_update(worktree, updates, err) : 0;
}
