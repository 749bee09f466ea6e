/* Confined: the pack of all the objects that a task's work needs. See negotiation.h. */
#include "worktree/confined/packing.h"

#include "base/path.h"
#include "base/text.h"
#include "common/child.h"
#include "worktree/confined/git.h"
#include "worktree/confined/trial.h"

#include <unistd.h>

enum { OWN_COMMITS_MOST = 1000 };

static strings list_tips(const struct packing *packing)
{
	const struct worktree *worktree = packing->worktree;
	const char *base = worktree->base;
	strings tips = CONCAT(same_name(packing->head, base) ? NULL : ARGUMENTS(packing->head),
			      list_values(packing->refs).items, list_values(packing->objects).items,
			      packing->named.items);

	/* The host compares with it, and has no pin on it. */
	if (!git_kind(worktree)->pins_base && base &&
	    !json_object_get(packing->objects, IS_ALTERED))
		APPEND(tips, base);
	return tips;
}

static bool is_loose(const char *object)
{
	const char *name = pool_format("objects/%.2s/%s", object, object + 2);

	return access(path_join(INNER_GIT, name), F_OK) == 0 ||
	       access(path_join(INNER_RUNNING_GIT, name), F_OK) == 0;
}

/* A commit that the task made is a file of its own. Any other may bring a long history with it. */
static bool builds_on_base_alone(const struct packing *packing, strings tips, size_t *count)
{
	const char *base = packing->worktree->base;
	struct program git = OFFLINE_GIT(
		"rev-list", pool_format("--max-count=%d", OWN_COMMITS_MOST + 1), "--stdin");
	strings commits;

	*count = 1;
	if (!git_kind(packing->worktree)->shares_head && !json_object_size(packing->refs) &&
	    same_name(packing->parent, base))
		return true;
	if (confined_walk(git, list_excluding(tips, list_of(base)), &commits, IGNORED) < 0)
		return false;
	*count = commits.count;
	FOR_EACH (commit, commits)
		if (!is_loose(*commit))
			return false;
	return commits.count <= OWN_COMMITS_MOST;
}

/* Side by side, as the search seldom finds anything. If it does, the host is told to take no pack.
 */
static int search_and_pack(struct trial *trial, strings tips, struct error *err)
{
	trial->is_searched = true;

	struct child packer = child_fork();

	if (packer.pid == 0)
		child_exit(packer, trial_pack(trial, tips, err), err);

	int searched = unfiltered_find(&trial->unfiltered, tips, trial->known, err);

	TRY(child_wait(packer, "git", err));
	return searched < 0 || trial->unfiltered.blobs.count ? -1 : 0;
}

static int pack_from_base(struct packing *packing, struct trial *trial, strings tips,
			  struct error *err)
{
	const struct worktree *worktree = packing->worktree;
	size_t commits;

	if (worktree->base)
		strings_extend(&trial->known,
			       ARGUMENTS(worktree->base, pool_format("%s^{tree}", worktree->base)));
	if (builds_on_base_alone(packing, tips, &commits)) {
		/* Or each run would copy what the user has staged, which their index holds. */
		trial->borrows = git_kind(worktree)->shares_index && !commits;
		if (search_and_pack(trial, tips, err) == 0)
			return 0;
	}
	TRY(confined_check_room(err));
	packing->head = NULL;
	json_object_set_new(packing->objects, NEEDS_ROUND, json_true());
	return 0;
}

static int pack_by_negotiation(struct packing *packing, struct trial *trial, strings tips,
			       struct error *err)
{
	bool may_borrow = packing->worktree->negotiation.round == ROUND_HOPEFUL;

	TRY(trial_begin(trial, err));
	trial->unfiltered.fetched =
		reflog_fetched_tips(&packing->worktree->source, packing->git_dirs);
	trial->is_searched = unfiltered_find(&trial->unfiltered, tips, trial->known, err) == 0;
	if (trial_passes(trial, tips))
		return 0;
	/* A task may have restored an old file or tree of the source's that git dislikes today. */
	trial->borrows = may_borrow;
	TRY(confined_check_room(err));
	TRY(salvage(packing, trial, err));
	/* A try that met a full disk says nothing of the work. */
	TRY(confined_check_room(err));
	tips = list_tips(packing);
	trial->borrows = false;
	if (may_borrow && trial_passes(trial, tips))
		return 0;
	trial->borrows = may_borrow;
	return trial_pack(trial, tips, err);
}

/* Each was searched for unfiltered files by its own attributes, and with its own history. */
static strings list_nested_tips(const struct packing *packing)
{
	strings tips = { 0 };

	FOR_EACH_MEMBER (name, object, packing->refs)
		if (text_after(name, "nested/"))
			APPEND(tips, pool_copy(json_string_value(object)));
	return strings_sorted(tips);
}

int pack_write(struct packing *packing, int pack, struct error *err)
{
	struct trial trial = { .worktree = packing->worktree,
			       .pack = pack,
			       .unfiltered = { .worktree = packing->worktree,
					       .base = packing->worktree->base,
					       .searched = list_nested_tips(packing) } };
	strings tips = list_tips(packing);

	if (!tips.count)
		return 0;
	return packing->worktree->negotiation.round == ROUND_FROM_BASE
		       ? pack_from_base(packing, &trial, tips, err)
		       : pack_by_negotiation(packing, &trial, tips, err);
}
