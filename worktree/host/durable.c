#include "worktree/host/durable.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"

static int sync_one(const char *path)
{
	autoclose int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	if (fd < 0)
		return errno == ENOENT || errno == ENOTDIR ? 0 : -1;
	/* Some file systems cannot sync a directory. */
	return fsync(fd) < 0 && errno != EINVAL ? -1 : 0;
}

int durable_path(const char *top, const char *path)
{
	for (; path_beneath(path, top); path = path_parent(path))
		TRY(sync_one(path));
	return sync_one(top);
}

int durable_tree(const char *path)
{
	strings names = { 0 };

	if (list_folder(AT_FDCWD, path, &names) < 0 && errno != ENOENT && errno != ENOTDIR &&
	    errno != ELOOP)
		return -1;
	FOR_EACH (name, names)
		TRY(durable_tree(path_join(path, *name)));
	return sync_one(path);
}

static int sync_tables(const char *common)
{
	TRY(durable_tree(path_join(common, "reftable")));
	return durable_path(common, path_join(common, "packed-refs"));
}

static int sync_refs(const struct worktree *worktree, const struct saved_work *saved)
{
	const char *common = worktree->source.common_dir;
	const char *own = worktree->source.git_dir;
	const char *space = path_join(common, worktree_ref_space(worktree));
	strings refs =
		CONCAT(saved->moved.items, ARGUMENTS(saved->ref), ARGUMENTS(worktree->head_ref));

	FOR_EACH (ref, refs)
		TRY(durable_path(common, pool_format("%s/%s%s", common,
						     text_after(*ref, "refs/") ? "" : "refs/heads/",
						     *ref)));
	TRY(durable_tree(space));
	TRY(durable_path(common, path_parent(space)));
	if (git_kind(worktree)->shares_head) {
		TRY(sync_one(path_join(own, "HEAD")));
		TRY(durable_tree(path_join(own, "reftable")));
		TRY(durable_path(own, path_join(own, "index")));
	}
	/* After the loose refs, since a gc may be moving them here. */
	return sync_tables(common);
}

int durable_ref_tables(const struct repository *source, struct error *err)
{
	ACT_ON_FILES_AS(source->owner);

	if (sync_tables(source->common_dir) < 0)
		return fail_errno(err, "cannot write the refs of %s to the disk", source->top);
	return 0;
}

int durable_refs(const struct worktree *worktree, const struct saved_work *saved, struct error *err)
{
	ACT_ON_FILES_AS(worktree->source.owner);

	if (sync_refs(worktree, saved) < 0)
		return fail_errno(err, "cannot write the refs of %s to the disk",
				  worktree->source.top);
	return 0;
}
