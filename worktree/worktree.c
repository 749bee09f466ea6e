#include "worktree/worktree.h"

#include "base/path.h"
#include "base/text.h"
#include "worktree/host/drivers.h"
#include "worktree/host/durable.h"
#include "worktree/host/import.h"
#include "worktree/host/lfs.h"
#include "worktree/host/stores.h"

#include <sys/stat.h>

enum { TASKS_WORKTREE, TASKS_SUBMODULE, USERS_CHECKOUT };

static const struct git_kind kinds[] = {
	[TASKS_WORKTREE] = { .has_own_files = true, .has_own_branch = true, .pins_base = true },
	[TASKS_SUBMODULE] = { .has_own_files = true, .pins_base = true },
	[USERS_CHECKOUT] = { .shares_head = true, .shares_index = true }, /* or a submodule of it */
};

const struct git_kind *git_kind(const struct worktree *worktree)
{
	if (worktree->in_place)
		return &kinds[USERS_CHECKOUT];
	return &kinds[worktree->number ? TASKS_SUBMODULE : TASKS_WORKTREE];
}

int worktree_check_branch(struct worktree *worktree, const char *refs, struct error *err)
{
	const char *taken = pool_format(" refs/heads/%s\n", worktree->branch);
	const char *nested = pool_format(" refs/heads/%s/", worktree->branch);
	bool is_taken = strstr(refs, taken) || strstr(refs, nested);

	if (is_taken && worktree->yields_branch)
		worktree->branch = pool_format("%s-%s", worktree->branch, worktree->run_id);
	else if (is_taken)
		return fail(err,
			    "the name is taken: the branch %s exists; choose another --name, or "
			    "delete the branch",
			    worktree->branch);
	if (strstr(refs, " refs/heads/cordon\n"))
		return fail(err,
			    "the branch 'cordon' is in the way of %s; rename it with git branch -m",
			    worktree->branch);
	return 0;
}

int worktree_take_snapshot(struct worktree *worktree, struct error *err)
{
	struct snapshot *snapshot = &worktree->snapshot;

	TRY(repository_settings(&worktree->source, &snapshot->settings, &snapshot->global_settings,
				err));
	if (!worktree->source.object_format)
		worktree->source.object_format = settings_object_format(snapshot->settings);
	TRY(repository_refs(&worktree->source, &snapshot->refs, err));
	snapshot->has_lfs = lfs_is_set_up(worktree);
	snapshot->withheld_filters = drivers_withheld(snapshot->settings, snapshot->has_lfs);
	filters_lend(worktree);
	return 0;
}

int worktree_survey(struct worktree *worktree, const char *from, struct error *err)
{
	worktree->module = worktree->place = "";
	TRY(repository_find(&worktree->source, err));
	TRY(repository_resolve(&worktree->source, from, &worktree->base, err));
	TRY(worktree_take_snapshot(worktree, err));
	return worktree->has_run ? 0
				 : worktree_check_branch(worktree, worktree->snapshot.refs, err);
}

struct worktree *worktree_part(const struct worktree *worktree, size_t number)
{
	if (number == 0 || !worktree)
		return (struct worktree *)worktree;
	return number > worktree->submodules.count ? NULL : &worktree->submodules.items[number - 1];
}

void worktree_assign(struct worktree *worktree, const char *folder)
{
	FOR_EACH_PART (part, worktree) {
		part->folder = folder;
		part->lending = worktree->lending;
		part->underlay = worktree->underlay;
		part->stores = stores_lent(part);
	}
}

const char *worktree_checkout(const struct worktree *worktree)
{
	return pool_format("%s/worktree%s", worktree->folder, worktree->place);
}

int worktree_open_stack(const struct worktree *worktree, struct stack *stack)
{
	autoclosestack struct stack whole = { 0 };

	TRY(underlay_open(&worktree->underlay, worktree->folder, TASK_WORKTREE, &whole));
	return stack_enter(&whole, worktree->place, stack);
}

int worktree_open_file(const struct worktree *worktree, const char *path, int flags)
{
	autoclosestack struct stack top = { 0 };

	return worktree_open_stack(worktree, &top) < 0 ? -1 : stack_open_file(&top, path, flags);
}

const char *worktree_git_dir(const struct worktree *worktree)
{
	return pool_format("%s/git%s", worktree->folder, worktree->module);
}

static const char *own_subfolder(const struct worktree *worktree)
{
	return worktree->number ? pool_format("/submodule-%zu", worktree->number) : "";
}

const char *worktree_origin(const struct worktree *worktree)
{
	return pool_format("%s/origin%s", worktree->folder, own_subfolder(worktree));
}

const char *worktree_inner_store(const struct worktree *worktree, size_t index)
{
	return pool_format(INNER_OBJECTS "%s/%zu", own_subfolder(worktree), index);
}

const char *worktree_inner_lfs_store(const struct worktree *worktree)
{
	return pool_format(INNER_OBJECTS "%s/lfs/objects", own_subfolder(worktree));
}

const char *worktree_ref_space(const struct worktree *worktree)
{
	return pool_format("refs/cordon/%s", worktree->run_id);
}

int worktree_pin(const struct worktree *worktree, struct error *err)
{
	FOR_EACH_PART (part, worktree)
		TRY(refs_pin(part, true, err));
	return 0;
}

int worktree_unpin(const struct worktree *worktree, struct error *err)
{
	FOR_EACH_PART (part, worktree) {
		TRY(worktree_check_source(part, err));
		import_let_go(part);
		TRY(refs_pin(part, false, err));
		if (part->source.syncs)
			TRY(durable_refs(part, &(struct saved_work){ 0 }, err));
	}
	return 0;
}

int worktree_check_source(const struct worktree *worktree, struct error *err)
{
	const struct repository *source = &worktree->source;
	struct stat about;

	if (stat(source->common_dir, &about) < 0)
		return fail_errno(err, "the source repository %s is out of reach",
				  source->common_dir);
	if ((int64_t)about.st_ino != source->inode)
		return fail(err, "%s is no longer the repository that the task started from",
			    source->common_dir);
	return 0;
}

const struct worktree *worktree_part_with(const struct worktree *worktree, const char *path)
{
	const struct worktree *found = NULL;

	FOR_EACH_PART (part, worktree)
		if (path_beneath(path, part->source.top))
			found = part;
	return found;
}

bool worktree_is_apart(const struct worktree *part)
{
	return text_after(part->place, "//");
}

const char *worktree_part_name(const struct worktree *part)
{
	return pool_format("%s%s", worktree_is_apart(part) ? "" : "the submodule ",
			   part->place + 1);
}
