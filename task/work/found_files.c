#include "task/work/found_files.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "store/snapshots/snapshot.h"
#include "worktree/host/copy.h"
#include "worktree/host/filter_script.h"
#include "worktree/host/given_paths.h"
#include "worktree/host/private_dir.h"

#include <stdio.h>

#define RULES_MOST MIB(64)

static const struct worktree *part_at(const struct worktree *whole, const char *place)
{
	FOR_EACH_PART (part, whole)
		if (text_equal(part->place, place))
			return part;
	return NULL;
}

/* `path` is in a layer, where a task may have put anything. */
static int add_rules(const struct worktree *part, const char *path, struct error *err)
{
	autoclose int file = open_without_links(AT_FDCWD, path, O_RDONLY | O_NONBLOCK, 0);
	const char *rules = file < 0 ? NULL : read_rest(file, RULES_MOST, NULL);

	return rules && rules[0] ? private_dir_add_rules(part, rules, err) : 0;
}

/* With its time, by which git tells the entries of an index that it has to check again. */
static int copy_start_file(const struct worktree *found, const char *name, const char *to,
			   struct error *err)
{
	const char *path = layer_start_file(found->folder, found->number, name);
	autoclose int folder = open_directory(AT_FDCWD, path_parent(to));
	const struct copy item = { path, folder, path_name(to), COPY_WHOLE,
				   .newest = &(struct timespec){ 0 } };

	return copy_item(AT_FDCWD, path, &item, err);
}

static bool has_folder(const struct worktree *part, const char *path)
{
	autoclose int folder = worktree_open_file(part, path, O_PATH | O_DIRECTORY);

	return folder >= 0;
}

strings found_files_given(const struct checkout_start *start, const struct worktree *part)
{
	const struct worktree *found = part_at(start->made_from, part->place);

	if (!found)
		return (strings){ 0 };
	return given_paths_read(
		start->found == FOUND_WORK
			? path_join(worktree_origin(found), GIVEN_PATHS)
			: layer_start_file(found->folder, found->number, SETUP_GIVEN));
}

int found_files_prepare(const struct checkout_start *start, struct git_order *order,
			struct error *err)
{
	const struct worktree *part = order->worktree;
	const struct worktree *found = part_at(start->made_from, part->place);
	const char *git = worktree_git_dir(part);

	order->found = start->found == FOUND_COMMIT ? FOUND_WORK : start->found;
	if (!found)
		return 0;
	if (start->found == FOUND_WORK)
		return add_rules(part,
				 pool_format("%s/git%s/info/exclude", found->folder, found->module),
				 err);

	bool is_same = text_same(found->base, part->base);

	TRY(copy_start_file(found, "index", path_join(git, START_INDEX), err));
	TRY(copy_start_file(found, "notes", path_join(git, FILTER_NOTES), err));
	/* A submodule's other commit need not be an ancestor, which is all that the task can read.
	 */
	if (!file_exists(AT_FDCWD, path_join(git, START_INDEX)) || (part->number && !is_same))
		return 0;
	order->found = FOUND_COMMIT;
	order->found_commit = found->base;
	if (!is_same || !part->underlay.layers.count || order->staged.count ||
	    !has_folder(part, order->subfolder))
		return 0;
	if (rename(path_join(git, START_INDEX), path_join(git, "index")) < 0)
		return fail_errno(err, "cannot make %s/index", git);
	return 1;
}
