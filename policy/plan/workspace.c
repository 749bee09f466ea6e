#include "policy/plan/workspace.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/fate.h"
#include "worktree/host/lfs.h"
#include "worktree/host/source_hooks.h"
#include "worktree/host/stores.h"
#include "worktree/in_place/git_covers.h"
#include "worktree/in_place/protection.h"

#include <sys/stat.h>
#include <unistd.h>

const char *workspace_top(struct workspace workspace)
{
	if (workspace.worktree)
		return workspace.worktree->source.top;
	return workspace.in_place ? workspace.in_place->top : NULL;
}

const char *workspace_inner_top(struct workspace workspace)
{
	return workspace.in_place && workspace.in_place->mounted.count ? NULL
								       : workspace_top(workspace);
}

void place_list_add(place_list *list, struct in_place *place)
{
	APPEND(*list, place); /* NOLINT(bugprone-sizeof-expression) */
}

place_list workspace_places(struct workspace workspace)
{
	place_list all = { 0 };

	if (workspace.in_place)
		place_list_add(&all, workspace.in_place);
	FOR_EACH (place, workspace.guarded)
		place_list_add(&all, *place);
	return all;
}

const struct protection *workspace_all_known(struct workspace workspace)
{
	place_list all = workspace_places(workspace);
	strings known = { 0 };

	if (!all.count)
		return NULL;

	struct protection *first = pool_zeroed(sizeof *first);

	FOR_EACH (place, all)
		strings_extend(&known, (*place)->protection->known.items);
	*first = *all.items[0]->protection;
	first->known = strings_sorted(known);
	return first;
}

const struct worktree *workspace_git(struct workspace workspace)
{
	if (workspace.joined)
		return workspace.joined;
	return workspace.in_place ? workspace.in_place->git : workspace.worktree;
}

const char *workspace_common_dir(struct workspace workspace)
{
	if (workspace.worktree)
		return workspace.worktree->source.common_dir;
	return workspace.in_place ? workspace.in_place->common_dir : NULL;
}

const struct protection *workspace_protection(struct workspace workspace)
{
	return workspace.in_place ? workspace.in_place->protection : NULL;
}

bool workspace_holds(struct workspace workspace, const char *path)
{
	return workspace_top(workspace) && path_within(path, workspace_top(workspace));
}

int workspace_open_file(struct workspace workspace, const char *path)
{
	const char *top = workspace_top(workspace);

	if (!top || !path_beneath(path, top))
		return -1;

	/* By O_PATH first, as merely opening a device can have an effect. */
	autoclose int place =
		workspace.worktree
			? worktree_open_file(workspace.worktree, path_below(path, top) + 1, O_PATH)
			: open_without_links(AT_FDCWD, path, O_PATH, 0);

	return place >= 0 && S_ISREG(file_mode(place, "", AT_EMPTY_PATH))
		       ? open(pool_format("/proc/self/fd/%d", place),
			      O_RDONLY | O_NONBLOCK | O_CLOEXEC)
		       : -1;
}

const char *workspace_identity(struct workspace workspace)
{
	const struct in_place *place = workspace.in_place;

	if (!workspace_top(workspace))
		return caller()->directory;
	if (!place) {
		const struct repository *source = &workspace.worktree->source;
		const char *outer = checkout_outer_git_dir(source->top);

		/* Or a .git file that a task wrote would bring it another repository's caches. */
		return path_within(source->common_dir, source->top) ||
				       (outer && text_equal(outer, source->common_dir))
			       ? source->common_dir
			       : path_join(source->top, ".git");
	}
	if (place->outer_git_dir)
		return place->outer_git_dir;
	return place->git_paths.count ? path_join(place->top, ".git") : place->top;
}

static int share(struct layout *layout, const char *source, const char *target, bool writable,
		 struct error *err)
{
	return layout_share(
		layout,
		(struct mount_step){ .target = target, .source = source, .writable = writable },
		err);
}

/* From the repository's owner, whoever owns the store: its alternates file chose it. */
static int share_store(struct layout *layout, const struct worktree *part, const char *store,
		       const char *target, struct error *err)
{
	bool is_cordons = part->lending == LEND_VIEW || text_equal(store, stores_view(part));

	return layout_share(layout,
			    (struct mount_step){ .target = target,
						 .source = store,
						 .idmapped = !is_cordons,
						 .owner = part->source.owner },
			    err);
}

static int share_objects(struct layout *layout, const struct worktree *part, struct error *err)
{
	const char *lfs = lfs_lent(part);

	FOR_EACH (store, part->stores) {
		const char *alternates = path_join(*store, "info/alternates");

		TRY(share_store(layout, part, *store,
				worktree_inner_store(part, (size_t)(store - part->stores.items)),
				err));
		/* It names host paths, which git inside would complain of with every command. */
		if (access(alternates, F_OK) == 0)
			mount_plan_hide(&layout->plan, alternates, true);
	}
	return lfs ? share_store(layout, part, lfs, worktree_inner_lfs_store(part), err) : 0;
}

static int share_git(struct layout *layout, const struct worktree *worktree, struct error *err)
{
	const char *hooks = source_hooks_folder(worktree);

	TRY(share(layout, worktree_git_dir(worktree), INNER_GIT, true, err));
	if (hooks)
		TRY(share(layout, hooks, INNER_HOOKS, false, err));
	FOR_EACH_PART (part, worktree)
		TRY(share_objects(layout, part, err));
	return 0;
}

static int share_checkout(struct layout *layout, const struct worktree *worktree, const char *top,
			  struct error *err)
{
	const char *checkout = worktree_checkout(worktree);
	struct mount_step step = { MOUNT_SHARE, top, checkout, .writable = true,
				   .is_worktree = true };

	/* A submodule's folder may be in a lower layer alone. */
	if (worktree->underlay.layers.count)
		mount_plan_add(&layout->plan, step);
	else
		TRY(layout_share(layout, step, err));
	mount_plan_guard(&layout->plan, path_join(checkout, ".git"));
	return 0;
}

/*
 * Only a folder can cover a folder. A submodule's is optional so that the folders above it are not
 * pinned, which would make each move of a file into them fail; git_readonly proves that it is
 * there.
 */
static int cover_dot_git(struct layout *layout, const struct worktree *part, const char *target,
			 bool writable, struct error *err)
{
	struct mount_step cover = { MOUNT_TEXT, target, .why = "the task's private git directory",
				    .optional = part->source.superproject };

	if (text_equal(path_join(part->source.top, ".git"), part->source.git_dir)) {
		cover.source = worktree_git_dir(part);
		cover.writable = writable;
		return layout_share(layout, cover, err);
	}
	cover.text = pool_format("gitdir: " INNER_GIT "%s\n", part->module);
	mount_plan_add(&layout->plan, cover);
	return 0;
}

static int share_in_place(struct layout *layout, struct workspace workspace, struct error *err)
{
	const struct in_place *own = workspace.in_place;
	const struct worktree *git = workspace_git(workspace);

	/* Only to give its stand-in a place: plan_git_cover() replaces this step. */
	if (own->outer_git_dir && !own->git)
		TRY(share(layout, own->outer_git_dir, own->outer_git_dir, false, err));
	if (!own->mounted.count) {
		TRY(share(layout, own->top, own->top, true, err));
		FOR_EACH_PART (part, own->git)
			TRY(cover_dot_git(layout, part, path_join(part->source.top, ".git"), true,
					  err));
	}
	return git ? share_git(layout, git, err) : 0;
}

int workspace_cover_mounted(struct layout *layout, struct workspace workspace, struct error *err)
{
	if (!workspace.in_place || (!workspace.in_place->mounted.count && !workspace.guarded.count))
		return 0;
	FOR_EACH_PART (part, workspace_git(workspace)) {
		const char *path = path_join(part->source.top, ".git");

		FOR_EACH (place, mount_plan_locate(&layout->plan, path)) {
			const struct mount_step *shown = mount_plan_top(&layout->plan, *place);

			/* A grant of that very path wins, and is read-only. */
			if (!text_equal(shown->source, path))
				TRY(cover_dot_git(layout, part, *place, shown->writable, err));
		}
	}
	return 0;
}

int workspace_share(struct layout *layout, struct workspace workspace, struct error *err)
{
	if (!workspace.worktree)
		return workspace.in_place ? share_in_place(layout, workspace, err) : 0;
	TRY(share_checkout(layout, workspace.worktree, workspace_top(workspace), err));
	return share_git(layout, workspace.worktree, err);
}

/* The .git of each checkout of the user's in it, but for those that the task is meant to write. */
static strings held_by(const struct in_place *place)
{
	const struct protection *protection = place->protection;
	strings held = { 0 };

	FOR_EACH (git, protection->users_gits)
		if (text_ends_with(*git, "/.git") && protection_can_be_made(protection, *git) &&
		    !S_ISLNK(file_mode(AT_FDCWD, *git, AT_SYMLINK_NOFOLLOW)) &&
		    strings_contain(protection->paths, path_below(*git, place->top) + 1))
			APPEND(held, *git);
	return held;
}

strings workspace_git_paths(struct workspace workspace)
{
	const struct worktree *git = workspace_git(workspace);
	strings paths = { 0 };

	FOR_EACH (place, workspace_places(workspace))
		strings_extend(&paths, (*place)->git_paths.items);
	FOR_EACH (place, workspace.guarded)
		strings_extend(&paths, held_by(*place).items);
	FOR_EACH_PART (part, git) {
		const char *lfs = lfs_store(&part->source);

		strings_extend(&paths, part->stores.items);
		strings_extend(&paths, repository_stores(&part->source).items);
		strings_extend(&paths, ARGUMENTS(part->source.common_dir, lfs));
		if (!repository_is_bare(&part->source) &&
		    (!git_kind(part)->has_own_files || !part->number))
			APPEND(paths, path_join(part->source.top, ".git"));
	}
	return strings_sorted(paths);
}

/* A path in the source's checkout stands for the same path in the task's worktree. */
static void hide_in_worktree(struct layout *layout, const struct worktree *worktree, strings hidden)
{
	FOR_EACH (path, hidden) {
		const char *twin =
			path_moved(*path, worktree->source.top, worktree_checkout(worktree));

		if (twin)
			mount_plan_hide(&layout->plan, twin, true);
	}
}

/* Optional, as above. One that the task moves away with its folder leaves a place that is watched.
 */
static void protect(struct mount_plan *plan, const char *path)
{
	FOR_EACH (place, mount_plan_locate(plan, path)) {
		const struct mount_step *top = mount_plan_top(plan, *place);

		/* A grant of that very path wins. */
		if (top->writable && !text_equal(top->source, path))
			mount_plan_add(plan,
				       (struct mount_step){
					       MOUNT_PIN, *place, path,
					       .why = "the host runs it later",
					       .change = "--unprotect PATTERN makes it writable",
					       .optional = true });
	}
}

/* Unlike another grant, one of --guarded-bind does not win. */
static void protect_grants(struct mount_plan *plan, const struct policy *policy, const char *path)
{
	FOR_EACH (grant, policy->grants) {
		if (!grant->guarded || !path_within(grant->source, path))
			continue;

		struct mount_step *step = mount_plan_top_before(plan, grant->target, NULL);

		if (step && text_same(step->source, grant->source))
			step->writable = false;
	}
}

static bool is_granted(const struct policy *policy, const char *path, const char *place)
{
	FOR_EACH (grant, policy->grants)
		if (!grant->guarded && text_equal(grant->source, path) &&
		    text_equal(grant->target, place))
			return true;
	return false;
}

/* `shown` is the step that would have shown the real part at `target`. */
static struct mount_step step_for_part(const struct stand_in_part *part, const char *target,
				       const struct mount_step *shown)
{
	static const enum mount_kind kinds[] = { [PART_SHARED] = MOUNT_SHARE,
						 [PART_TEXT] = MOUNT_TEXT,
						 [PART_LINK] = MOUNT_LINK,
						 [PART_FOLDER] = MOUNT_FOLDER };
	bool is_shared = part->kind == PART_SHARED;

	return (struct mount_step){ .kind = kinds[part->kind],
				    .target = target,
				    .source = part->instead ? part->instead
					      : is_shared   ? part->path
							    : NULL,
				    .text = part->text,
				    .why = "a part of a git directory that holds no credentials",
				    .optional = true,
				    .is_file = part->is_file,
				    .idmapped = is_shared && shown->idmapped,
				    .owner = part->instead ? caller()->id : shown->owner };
}

/*
 * Under every name, unless a grant names that very path. The parts lie in a tmpfs of cordon's own,
 * so nothing that git on the host renames can take a mount away.
 */
static void plan_git_cover(const struct mount_plan *plan, const struct git_cover *cover,
			   const struct policy *policy, struct mount_plan *covers)
{
	FOR_EACH (place, mount_plan_locate(plan, cover->path)) {
		const struct mount_step *shown = mount_plan_top(plan, *place);

		if (is_granted(policy, cover->path, *place))
			continue;
		mount_plan_add(covers,
			       (struct mount_step){ .kind = cover->text ? MOUNT_TEXT : MOUNT_HIDE,
						    .target = *place,
						    .text = cover->text,
						    .why = "it may hold git's credentials",
						    .change = "--ro PATH shows it as it is",
						    .optional = !cover->may_hold_credentials });
		FOR_EACH (part, cover->parts) {
			const char *target = path_moved(part->path, cover->path, *place);

			/* What the user has hidden or granted stays so. */
			if (mount_plan_top(plan, target) == shown)
				mount_plan_add(covers, step_for_part(part, target, shown));
		}
	}
}

/* Of a submodule that is the workspace: its own git directory lies in that one. */
static void hide_superprojects_git_dir(struct mount_plan *plan, const struct in_place *place)
{
	const char *outer = place->outer_git_dir ? strstr(place->outer_git_dir, "/.git/") : NULL;

	if (outer)
		mount_plan_hide(
			plan,
			pool_slice(place->outer_git_dir,
				   (size_t)(outer - place->outer_git_dir) + strlen("/.git")),
			false);
}

static void cover_git_dirs(struct mount_plan *plan, const struct in_place *place,
			   const struct policy *policy)
{
	struct mount_plan covers = { 0 };

	hide_superprojects_git_dir(plan, place);
	FOR_EACH (each, place->covers->all) {
		struct git_cover cover = *each;

		/* Or the checkout could be moved, away from the paths that its settings name. */
		cover.may_hold_credentials |= place->mounted.count && !place->git_paths.count;
		plan_git_cover(plan, &cover, policy, &covers);
	}
	FOR_EACH (step, covers.steps)
		mount_plan_add(plan, *step);
}

void workspace_enclose(struct layout *layout, struct workspace workspace,
		       const struct policy *policy)
{
	if (workspace.worktree) {
		hide_in_worktree(layout, workspace.worktree, policy->hidden);
		hide_in_worktree(layout, workspace.worktree, policy->hidden_if_there);
	}
	/* A linked worktree does not cover it, and its config may hold credentials. */
	FOR_EACH_PART (part, workspace_git(workspace))
		if (!part->source.superproject)
			mount_plan_hide(&layout->plan, part->source.common_dir, false);
	FOR_EACH (place, workspace_places(workspace))
		cover_git_dirs(&layout->plan, *place, policy);
	FOR_EACH (path, workspace_git_paths(workspace))
		mount_plan_guard(&layout->plan, *path);
	FOR_EACH (place, workspace_places(workspace))
		FOR_EACH (path, (*place)->protection->paths) {
			protect_grants(&layout->plan, policy, path_join((*place)->top, *path));
			protect(&layout->plan, path_join((*place)->top, *path));
		}
}

static int share_changes(struct layout *layout, const struct worktree *part, const char *name,
			 struct error *err)
{
	return share(layout, path_join(part->folder, name), path_join(INNER_CHANGES, name), false,
		     err);
}

/* Of all that the task has, the job can write to nothing. */
static int share_running(struct layout *layout, const struct git_order *order, struct error *err)
{
	const struct worktree *part = order->worktree;

	if (order->without_files) {
		mount_plan_add(&layout->plan, (struct mount_step){ MOUNT_FOLDER, INNER_WORK });
	} else if (!git_kind(part)->has_own_files) {
		/* Only such a step takes the task's mount, and it fails without one. */
		mount_plan_add(&layout->plan,
			       (struct mount_step){ MOUNT_SHARE, INNER_WORK, part->source.top,
						    .is_layered = true });
	} else if (order->overlay) {
		mount_plan_add(&layout->plan,
			       (struct mount_step){ MOUNT_SHARE, INNER_WORK,
						    worktree_checkout(part), .is_layered = true });
		TRY(share_changes(layout, part, TASK_WORKTREE, err));
	} else {
		TRY(share(layout, worktree_checkout(part), INNER_WORK, false, err));
	}
	TRY(share(layout, worktree_git_dir(part), INNER_RUNNING_GIT, false, err));
	TRY(share(layout, order->scratch, INNER_GIT, true, err));
	TRY(share_objects(layout, part, err));
	return share(layout, worktree_origin(part), INNER_ORIGIN, false, err);
}

int workspace_share_with_git_job(struct layout *layout, const struct git_order *order,
				 struct error *err)
{
	const struct worktree *part = order->worktree;

	if (order->kind == GIT_JOB_LOOK)
		return share_running(layout, order, err);
	if (order->without_files)
		mount_plan_add(&layout->plan,
			       (struct mount_step){ MOUNT_SCRATCH, INNER_WORK, .writable = true,
						    .mode = 0700 });
	else
		TRY(share_checkout(layout, part, INNER_WORK, err));
	TRY(share(layout, worktree_git_dir(part), INNER_GIT, true, err));
	if (order->home)
		TRY(share(layout, path_join(part->folder, TASK_HOME), INNER_HOME, false, err));
	if (order->kind == GIT_JOB_PACK && part->underlay.layers.count) {
		TRY(share_changes(layout, part, TASK_WORKTREE, err));
		if (order->home)
			TRY(share_changes(layout, part, TASK_HOME, err));
	}
	TRY(share_objects(layout, part, err));
	return share(layout, worktree_origin(part), INNER_ORIGIN, false, err);
}
