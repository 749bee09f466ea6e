#include "worktree/host/quarantine.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/remove.h"
#include "worktree/host/durable.h"
#include "worktree/lists.h"

#include <stdio.h>
#include <unistd.h>

static const char *objects_folder(const struct worktree *worktree)
{
	return path_join(worktree->source.common_dir, "objects");
}

/* Named as git names its own, so that its gc clears away one that a crash left. */
const char *quarantine_path(const struct worktree *worktree)
{
	return pool_format("%s/tmp_objdir-cordon-%s", objects_folder(worktree), worktree->run_id);
}

void quarantine_clear(const struct worktree *worktree)
{
	ACT_ON_FILES_AS(worktree->source.owner);

	remove_tree(AT_FDCWD, quarantine_path(worktree));
}

int quarantine_make(const struct repository *source, const char *path, const char *alternates,
		    struct error *err)
{
	ACT_ON_FILES_AS(source->owner);

	if (make_folders(path_join(path, "pack"), 0700) < 0 ||
	    make_folders(path_join(path, "info"), 0700) < 0 ||
	    create_file(AT_FDCWD, path_join(path, "info/alternates"), alternates) < 0)
		return fail_errno(err, "cannot make %s", path);
	return 0;
}

int quarantine_open(const struct worktree *worktree, struct error *err)
{
	quarantine_clear(worktree);
	return quarantine_make(&worktree->source, quarantine_path(worktree), "..\n", err);
}

int quarantine_release(const struct worktree *worktree, struct error *err)
{
	/*
	 * The .keep first, or a repack would drop a pack that no ref names yet. The index last: git
	 * takes a pack for present as soon as it sees that.
	 */
	static const char *const order[] = { ".keep", ".pack", ".rev", ".idx" };
	const char *from = path_join(quarantine_path(worktree), "pack");
	const char *to = path_join(objects_folder(worktree), "pack");
	strings names = { 0 };
	ACT_ON_FILES_AS(worktree->source.owner);

	if (list_folder(AT_FDCWD, from, &names) < 0 || make_folders(to, 0777) < 0)
		return fail_errno(err, "cannot move the pack to %s", to);
	/* git has done so too, unless core.fsync tells it not to. */
	if (worktree->source.syncs && durable_tree(from) < 0)
		return fail_errno(err, "cannot write %s to the disk", from);
	for (size_t i = 0; i < COUNT(order); i++)
		FOR_EACH (name, names) {
			const char *place = path_join(to, *name);

			/* Another's .keep does as well, and is not ours to take over. */
			if (!text_ends_with(*name, order[i]) ||
			    (i == 0 && access(place, F_OK) == 0))
				continue;
			if (rename(path_join(from, *name), place) < 0)
				return fail_errno(err, "cannot move the pack to %s", to);
		}
	/* With no new pack too: an attempt that was killed may have got as far as this. */
	if (worktree->source.syncs && durable_path(objects_folder(worktree), to) < 0)
		return fail_errno(err, "cannot write %s to the disk", to);
	return 0;
}

const char *const *quarantine_variables(const struct worktree *worktree)
{
	/* A ref that is deleted as git lists it looks broken. Without it, only more is checked. */
	return CONCAT(ARGUMENTS(pool_format("GIT_OBJECT_DIRECTORY=%s", quarantine_path(worktree)),
				"GIT_NO_REPLACE_OBJECTS=1", "GIT_REF_PARANOIA=0"))
		.items;
}

bool quarantine_allows_promises(const struct repository *source)
{
	return list_has_match(names_in(AT_FDCWD, path_join(source->common_dir, "objects/pack")),
			      "*.promisor");
}
