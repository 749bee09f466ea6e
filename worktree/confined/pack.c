#include "worktree/confined/jobs.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "worktree/confined/git.h"
#include "worktree/confined/given.h"
#include "worktree/confined/packing.h"
#include "worktree/host/copy.h"
#include "worktree/host/filter_script.h"

#include <stdlib.h>
#include <unistd.h>

/* Whether the last run of this task saved the very same leftovers. */
static bool is_saved_already(const struct packing *packing, const char *tree)
{
	const char *previous = packing->worktree->previous;
	const char *found =
		previous ? confined_ask(GIT("rev-list", "--max-count=1", "--no-commit-header",
					    "--format=%T %P", previous, "--"))
			 : NULL;

	return found && text_equal(found, pool_format("%s %s", tree,
						      packing->parent ? packing->parent : ""));
}

/* A running task's files cannot be compared with anything, and none of them is deleted now. */
static void note_missing(struct packing *packing, const struct leftovers *leftovers)
{
	FOR_EACH (path, leftovers->held)
		left_unsaved(&packing->left, path_join(INNER_WORK, *path),
			     "it needs a git filter that only the host has");
	FOR_EACH (path, leftovers->stale)
		left_unsaved(&packing->left, path_join(INNER_WORK, *path), "git could not add it");
}

static int commit_leftovers(struct packing *packing, const struct checkout *own, struct error *err)
{
	const struct git_order *order = packing->order;
	const char *parent = packing->parent;
	struct leftovers leftovers;

	TRY(leftovers_gather(packing, own, packing, &leftovers, err));
	if (order->kind == GIT_JOB_LOOK)
		note_missing(packing, &leftovers);
	else
		TRY(compare_checkout(packing, own, &leftovers, err));

	const char *merged = order->previous_is_merged ? packing->worktree->previous : NULL;

	if (merged && parent && confined_is_ancestor(merged, parent))
		merged = NULL;
	packing->head = parent;
	if (!merged && leftovers.are_none)
		return 0;
	packing->head = packing->worktree->previous;
	if (is_saved_already(packing, leftovers.tree))
		return 0;
	return leftovers_commit(packing, leftovers.tree, merged, "uncommitted", &packing->head,
				err);
}

static int print_manifest(const struct packing *packing, struct error *err)
{
	const char *base = packing->worktree->base;
	const char *head = packing->head;
	const char *commits = NULL;
	strings files = { 0 };

	if (head && !same_name(head, base)) {
		struct running counting;
		struct program_result count;

		TRY(program_begin(
			GIT("rev-list", "--count", head, base ? "--not" : "--", base, "--"),
			&counting, err));

		int listed = confined_changes(base, head, &files, err);

		TRY(program_finish(counting, &count, err));
		TRY(listed);
		commits = count.output;
	}

	json_auto_t *manifest = json_pack(
		"{ss? sO sI sI sb so so* ss* so* so so}", "head", head, "refs", packing->refs,
		"commits", (json_int_t)(commits ? strtoll(commits, NULL, 10) : 0), "files",
		(json_int_t)files.count, "leftovers", head != packing->parent, "left_behind",
		json_text(packing->left_behind), "on", packing->on ? json_bytes(packing->on) : NULL,
		"unfinished", packing->unfinished, "named",
		packing->named.count ? json_texts(packing->named.items) : NULL, "left",
		left_as_json(packing->left, packing->worktree), "vanished",
		json_byte_list(packing->vanished));

	if (json_object_update(manifest, packing->objects) < 0 ||
	    json_dumpfd(manifest, STDOUT_FILENO, JSON_COMPACT) < 0)
		return fail_errno(err, "cannot write the manifest");
	return 0;
}

static int begin(struct packing *packing, struct checkout *own, struct error *err)
{
	const struct git_order *order = packing->order;

	TRY(confined_set_date(order->ended / 1000, err));
	/* The task may have deleted these. If they cannot be made, git will say so. */
	make_folders(INNER_GIT "/objects", 0755);
	make_folders(INNER_GIT "/refs", 0755);
	make_folders(INNER_GIT "/lfs", 0755);
	confined_clear_unfinished();
	strings_extend(&own->excluded, packing->apart.items);
	FOR_EACH (path, order->given)
		APPEND(own->excluded, path_join(INNER_WORK, *path));
	FOR_EACH (link, order->links)
		APPEND(packing->apart, path_join(INNER_WORK, link->path));
	strings_sort_unique(&packing->apart);
	APPEND(packing->git_dirs, own->git_dir);
	if (checkout_enter(own, packing->worktree, err) == 0)
		return 0;
	if (!own->has_reftable)
		return -1;
	/* The task had a newer git. Its files can be saved all the same. */
	left_unsaved(&packing->left, INNER_GIT, "refs that the host's git cannot read");
	own->stand_in = NULL;
	own->passes_over_reftable = true;
	return checkout_enter(own, packing->worktree, err);
}

static void find_parent(struct packing *packing)
{
	packing->parent = confined_object("HEAD", "commit");
	if (!packing->parent && !git_kind(packing->worktree)->shares_head)
		packing->parent = packing->worktree->base;
	packing->head = packing->parent;
}

static void sort_git_dirs(struct packing *packing)
{
	strings apart = CONCAT(packing->git_dirs.items);

	FOR_EACH (module, packing->order->modules)
		APPEND(apart, pool_format(INNER_GIT "%s", *module));
	strings_sort_unique(&apart);
	FOR_EACH (git_dir, packing->git_dirs)
		git_dir_sort(*git_dir, apart, &packing->left);
}

int confined_pack(const struct git_order *order, int pack, struct error *err)
{
	const struct worktree *worktree = order->worktree;
	json_auto_t *refs = json_object();
	json_auto_t *objects = json_object();
	struct packing packing = {
		.order = order, .worktree = worktree, .refs = refs, .objects = objects
	};
	struct checkout own = { .folder = order->without_files ? NULL : INNER_WORK,
				.git_dir = INNER_GIT,
				.common_dir = INNER_GIT,
				.is_main = true };

	given_begin(order);

	checkout_list further = further_find(&packing);

	TRY(begin(&packing, &own, err));
	find_parent(&packing);
	if (git_kind(worktree)->shares_head)
		TRY(describe_in_place(&packing, &own, err));
	else if (own.folder)
		TRY(commit_leftovers(&packing, &own, err));
	TRY(side_refs_find(&packing, &own, err));
	further_save(&packing, further);
	nested_save(&packing);
	TRY(checkout_enter(&own, worktree, err));
	TRY(confined_set_date(order->ended / 1000, err));
	if (packing.has_too_many_refs)
		left_unsaved(&packing.left, INNER_GIT,
			     pool_format("refs beyond the first %d", SIDE_REFS_MOST));
	sort_git_dirs(&packing);
	TRY(confined_check_room(err));
	TRY(pack_write(&packing, pack, err));
	return print_manifest(&packing, err);
}

/* What the steps read in INNER_GIT by name. The filters add to their notes, so those are copied. */
static int borrow_state(struct error *err)
{
	const char *notes = INNER_RUNNING_GIT "/" FILTER_NOTES;

	FOR_EACH (name, text_words("MERGE_HEAD CHERRY_PICK_HEAD REBASE_HEAD shallow"))
		if (symlink(path_join(INNER_RUNNING_GIT, *name), path_join(INNER_GIT, *name)) < 0)
			return fail_errno(err, "cannot make %s/%s", INNER_GIT, *name);
	make_folders(path_parent(INNER_GIT "/" FILTER_NOTES), 0755);
	return copy_item(AT_FDCWD, notes,
			 &(struct copy){ .path = notes,
					 .folder = AT_FDCWD,
					 .name = INNER_GIT "/" FILTER_NOTES,
					 .manner = COPY_WHOLE },
			 err);
}

/* Their files are no part of the main checkout, even where they lie in it. */
static void set_worktrees_apart(struct packing *packing)
{
	FOR_EACH (name, names_in(AT_FDCWD, INNER_RUNNING_GIT "/worktrees")) {
		const char *named;

		checkout_of_worktree(path_join(INNER_RUNNING_GIT "/worktrees", *name),
				     packing->order, &named);

		const char *here = named ? checkout_path_here(named, packing->order) : NULL;

		if (here && path_beneath(here, INNER_WORK) &&
		    file_exists(AT_FDCWD, path_join(here, ".git")))
			APPEND(packing->apart, here);
	}
}

int confined_look(const struct git_order *order, int pack, struct error *err)
{
	json_auto_t *refs = json_object();
	json_auto_t *objects = json_object();
	struct packing packing = {
		.order = order, .worktree = order->worktree, .refs = refs, .objects = objects
	};
	struct checkout own = { .folder = order->without_files ? NULL : INNER_WORK,
				.git_dir = INNER_RUNNING_GIT,
				.common_dir = INNER_RUNNING_GIT,
				.is_main = true };

	given_begin(order);
	TRY(borrow_state(err));
	set_worktrees_apart(&packing);
	TRY(begin(&packing, &own, err));
	find_parent(&packing);
	if (own.folder)
		TRY(commit_leftovers(&packing, &own, err));
	/* A version that is only staged waits for the save. */
	json_object_clear(refs);
	TRY(confined_check_room(err));
	TRY(pack_write(&packing, pack, err));
	return print_manifest(&packing, err);
}
