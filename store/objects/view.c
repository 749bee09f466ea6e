#include "store/objects/view.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "common/progress.h"
#include "store/objects/lfs_view.h"
#include "store/objects/packer.h"
#include "store/objects/update.h"
#include "worktree/host/lfs.h"
#include "worktree/host/stores.h"
#include "worktree/lists.h"

#include <sys/stat.h>

#define DOING "copying the repository's history"

static const char *packs_folder(const struct worktree *part)
{
	return path_join(stores_view(part), "pack");
}

/* Git takes an object that is missing for promised only if a pack with such a mark names it. */
static int link_pack(const struct repo_store *store, const char *name)
{
	const char *folder = packs_folder(store->part);

	TRY(pack_link(name, store->path, folder));
	if (source_is_partial(store->part) &&
	    create_file(AT_FDCWD, pool_format("%s/%s.promisor", folder, name), "") < 0 &&
	    errno != EEXIST)
		return -1;
	return 0;
}

static int link_layers(const struct repo_store *store, const struct layers *layers)
{
	FOR_EACH (name, layers_packs(layers))
		TRY(link_pack(store, *name));
	return 0;
}

/* With no lock, so a pack may be deleted under it. Those before it were fit to be lent. */
static bool link_as_it_is(const struct repo_store *store)
{
	autocloselayers struct layers layers;

	layers_read(store->path, false, &layers);
	return layers_open(store, &layers) && update_is_needless(store, &layers) &&
	       link_layers(store, &layers) == 0;
}

static int link_view(struct repo_store *store, struct error *err)
{
	const struct worktree *part = store->part;
	autocloselayers struct layers layers = { 0 };

	if (make_folders(packs_folder(part), 0755) < 0)
		return fail_errno(err, "cannot make %s", packs_folder(part));
	update_survey(store);
	if (lfs_store(&part->source) || !link_as_it_is(store)) {
		TRY(repo_store_lock(store, err));
		TRY(update_store(store, &layers, err));
		if (link_layers(store, &layers) < 0)
			return fail_errno(err, "cannot link the packs of %s", store->path);
		TRY(lfs_view_lend(store, &layers, err));
	}
	utimensat(AT_FDCWD, path_join(store->path, STORE_LOCK), NULL, 0);
	return 0;
}

static int explain(const struct worktree *part, struct error *err)
{
	if (err->status > STATUS_SIGNAL_BASE)
		return -1;
	error_prefix(err, "cannot copy the history of %s", part->source.top);
	return fail_advising(err,
			     "--all-objects needs no copy, but shows the task your stashes too");
}

int view_make(const struct state *state, const struct worktree *worktree, struct error *err)
{
	SHOW_PROGRESS(DOING);

	FOR_EACH_PART (part, worktree) {
		autounlock struct repo_store store = repo_store_of(state, part);

		if (part->lending != LEND_SOURCE && link_view(&store, err) < 0)
			return explain(part, err);
	}
	return 0;
}

static strings not_in_view(const struct worktree *part, strings objects)
{
	FOR_EACH (name, names_in(AT_FDCWD, packs_folder(part))) {
		struct pack pack = { .name = pool_slice(*name, strcspn(*name, ".")) };
		strings rest = { 0 };

		if (!text_ends_with(*name, ".idx") ||
		    pack_open(&pack, packs_folder(part), part->source.object_format) < 0)
			continue;
		FOR_EACH (object, objects)
			if (!pack_has(&pack, *object))
				APPEND(rest, *object);
		pack_close(&pack);
		objects = rest;
	}
	return objects;
}

int view_add_pack(const struct repo_store *store, const char *name, struct error *err)
{
	if (link_pack(store, name) < 0)
		return fail_errno(err, "cannot link %s/%s.pack", store->path, name);
	return lfs_view_add(store, name, err);
}

int view_add_objects(struct repo_store *store, strings objects, struct error *err)
{
	struct layers layers;
	struct pack pack;

	objects = objects.count ? not_in_view(store->part, objects) : objects;
	if (!objects.count)
		return 0;
	TRY(repo_store_lock(store, err));
	TRY(packer_pack_list(store, objects, &pack, err));
	pack_close(&pack);
	if (pack.name)
		TRY(view_add_pack(store, pack.name, err));
	layers_read(store->path, false, &layers);
	repo_store_sweep(store, layers_packs(&layers));
	return 0;
}

strings ref_values(const char *refs)
{
	return strings_map(text_lines(refs), first_word);
}

int view_add_history(struct repo_store *store, strings tips, struct error *err)
{
	const struct worktree *part = store->part;
	struct range range = { .wanted = tips.count ? not_in_view(part, tips) : tips };
	autoclosestream FILE *objects = NULL;

	if (!range.wanted.count)
		return 0;
	range.known = ref_values(part->snapshot.refs);
	strings_extend(&range.known, ARGUMENTS(part->base));
	TRY(packer_walk_objects(store, range, &objects, err));
	return view_add_objects(store, stream_lines(objects), err);
}

/* What its private git directory can name: the refs that it began with, and its saved work. */
static int list_own_tips(const struct repo_store *store, const struct worktree *part, strings *tips,
			 struct error *err)
{
	struct program git = packer_git(
		store,
		ARGUMENTS("for-each-ref", "--format=%(objectname)", worktree_ref_space(part)),
		NULL);

	*tips = ref_values(read_file(AT_FDCWD, path_join(worktree_origin(part), "packed-refs"),
				     MIB(256), NULL));
	*tips = CONCAT(tips->items, ARGUMENTS(part->base), ARGUMENTS(part->previous));
	return repository_list(git, '\n', tips, err);
}

static int make_late(const struct state *state, const struct worktree *part, struct error *err)
{
	struct worktree now = *part;
	strings tips;

	/* It may be unreachable by now, and so is not for the store. */
	now.base = NULL;
	TRY(worktree_take_snapshot(&now, err));

	autounlock struct repo_store store = repo_store_of(state, &now);

	TRY(link_view(&store, err));
	TRY(list_own_tips(&store, part, &tips, err));
	return view_add_history(&store, tips, err);
}

int view_catch_up(const struct state *state, const struct worktree *part, strings tips,
		  struct error *err)
{
	SHOW_PROGRESS(DOING);
	struct worktree now = *part;
	const char *lfs = lfs_lent(part);

	if (part->lending != LEND_VIEW)
		return 0;
	now.base = NULL;

	autounlock struct repo_store store = repo_store_of(state, &now);

	TRY(link_view(&store, err));
	TRY(lfs_view_top_up(&store, lfs, err));
	return view_add_history(&store, tips, err);
}

/* The file is the task's. If it is not as cordon made it, the task has to live with that. */
static void renew_alternates(const struct worktree *part)
{
	autoclose int info =
		open_directory(AT_FDCWD, path_join(worktree_git_dir(part), "objects/info"));
	autoclose int file =
		open_without_links(info, "alternates", O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
	const char *text = file < 0 ? NULL : read_rest(file, KIB(64), NULL);
	strings lines = { 0 };

	if (!text)
		return;
	for (size_t i = 0; i < part->stores.count; i++)
		APPEND(lines, worktree_inner_store(part, i));
	strings_extend(&lines, strings_not_starting(text_lines(text), INNER_OBJECTS "/").items);
	APPEND(lines, "");
	if (!text_equal(text, text_join(lines, "\n")))
		replace_file(info, "alternates", text_join(lines, "\n"));
}

int view_reopen(const struct state *state, struct worktree *worktree, bool all_objects,
		bool is_saved, struct error *err)
{
	SHOW_PROGRESS(DOING);

	if (all_objects && worktree->lending == LEND_VIEW) {
		worktree->lending = LEND_BOTH;
	} else if (!all_objects && worktree->lending != LEND_VIEW && !is_saved) {
		say("the task keeps all of the repository's objects, as its unsaved work may need "
		    "them");
	} else if (!all_objects && worktree->lending != LEND_VIEW) {
		FOR_EACH_PART (part, worktree)
			if (make_late(state, part, err) < 0)
				return explain(part, err);
		worktree->lending = LEND_VIEW;
	}
	worktree_assign(worktree, worktree->folder);
	FOR_EACH_PART (part, worktree)
		renew_alternates(part);
	return 0;
}
