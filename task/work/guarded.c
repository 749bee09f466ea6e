#include "task/work/guarded.h"

#include "base/files.h"
#include "base/path.h"
#include "common/string_list.h"
#include "task/work/neighbours.h"
#include "worktree/host/makers.h"

#include <sys/stat.h>

static struct in_place *place_with_top(struct workspace workspace, const char *top)
{
	FOR_EACH (place, workspace_places(workspace))
		if (text_equal((*place)->top, top))
			return *place;
	return NULL;
}

/* Sorted, so that a checkout comes before its submodules. */
static strings list_sources(const struct run *run)
{
	strings sources = { 0 };

	FOR_EACH (grant, run->policy.grants)
		if (grant->guarded && !path_within(grant->source, state_whole(&run->state)))
			APPEND(sources, grant->source);
	return strings_sorted(sources);
}

static void find_places(struct run *run)
{
	FOR_EACH (source, list_sources(run)) {
		const char *checkout = checkout_of_user(*source);
		struct in_place *place = place_with_top(run->workspace, checkout ?: *source);

		if (place && place == run->workspace.in_place)
			continue;
		if (!checkout && !S_ISDIR(file_mode(AT_FDCWD, *source, 0)))
			continue;
		if (!place) {
			place = pool_zeroed(sizeof *place);
			in_place_at(place, checkout ?: *source, checkout);
			place_list_add(&run->workspace.guarded, place);
		}
		APPEND(place->mounted, *source);
	}
}

static bool has_part(const struct worktree *git, const char *git_dir, const char *common_dir)
{
	FOR_EACH_PART (part, git)
		if (text_same(part->source.git_dir, git_dir) ||
		    text_same(part->source.common_dir, common_dir))
			return true;
	return false;
}

static void join(struct worktree *whole, const struct worktree *checkout, size_t number)
{
	/* Two checkouts of one repository must not save under the same names. */
	const char *suffix = has_part(whole, NULL, checkout->source.common_dir)
				     ? pool_format("-%zu", number)
				     : "";

	FOR_EACH_PART (part, checkout) {
		struct worktree apart = *part;

		apart.run_id = pool_format("%s%s", part->run_id, suffix);
		apart.branch = pool_format("%s%s", part->branch, suffix);
		apart.number = whole->submodules.count + 1;
		apart.module = pool_format("/modules/cordon-checkout-%zu%s", number, part->module);
		apart.place = pool_format("/%s", part->source.top);
		apart.submodules = (struct worktree){ 0 }.submodules;
		APPEND(whole->submodules, apart);
	}
}

static int survey_place(struct run *run, struct in_place *place, size_t number, struct error *err)
{
	struct workspace *workspace = &run->workspace;
	const struct worktree *earlier = workspace_git(*workspace);
	bool may_commit = workspace->in_place && place->git_paths.count &&
			  strings_contain(place->mounted, place->top) &&
			  !has_part(earlier, place->git_dir, NULL);

	TRY(in_place_survey(run, place, may_commit ? pool_zeroed(sizeof(struct worktree)) : NULL,
			    err));
	if (!place->git)
		return 0;

	struct worktree *whole = pool_zeroed(sizeof *whole);

	/* A copy, as each place has to go on with its own parts alone. */
	*whole = earlier ? *earlier : *place->git;
	UNSHARE(whole->submodules);
	if (earlier)
		join(whole, place->git, number);
	worktree_assign(whole, run->task.path);
	workspace->joined = whole;
	return 0;
}

int guarded_survey(struct run *run, struct error *err)
{
	size_t number = 0;

	find_places(run);
	FOR_EACH (place, run->workspace.guarded)
		TRY(survey_place(run, *place, ++number, err));
	return 0;
}

int guarded_note(struct run *run, struct error *err)
{
	if (!run->workspace.guarded.count)
		return 0;

	json_t *folders = json_array();
	json_auto_t *fact = json_pack("{so}", "folders", folders);

	FOR_EACH (place, run->workspace.guarded)
		json_array_append_new(folders, protection_fact((*place)->protection));
	TRY(task_note(&run->task, NOTE(.guarded = fact), err));
	return run->workspace.in_place ? 0 : neighbours_join(&run->task, err);
}

int guarded_open(struct run *run, struct error *err)
{
	struct open_folders folders = { 0 };

	FOR_EACH (place, workspace_places(run->workspace)) {
		const struct protection *protection = (*place)->protection;

		strings_extend(&folders.users, protection->repositories.items);
		FOR_EACH (path, protection->mounted)
			if (protection->had_git && text_equal(*path, protection->top))
				APPEND(folders.checkouts, *path);
			else
				APPEND(folders.plain, *path);
	}
	if (!folders.plain.count && !folders.checkouts.count)
		return 0;
	return makers_begin(&run->state, run->id, folders, err);
}

void guarded_close(struct run *run)
{
	makers_end(&run->state, run->id);
}
