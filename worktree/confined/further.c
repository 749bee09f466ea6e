/* Confined: the work in the worktrees that a task made with `git worktree add`. */
#include "worktree/confined/packing.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/remove.h"
#include "worktree/confined/git.h"

#include <sys/stat.h>
#include <unistd.h>

enum { WORKTREES_MOST = 500 };

/* Of a worktree whose files cannot be found at the path that the task `named`. */
static void note_missing(struct packing *packing, const char *named)
{
	const struct repository *source = &packing->worktree->source;
	const char *here = checkout_path_here(named, packing->order);

	/* What is there now must not pass for a tool's state. A checkout is compared anyway. */
	if (here && path_beneath(here, INNER_HOME) && !tree_is_hollow(AT_FDCWD, here))
		left_note(&packing->left, here, FATE_OUTPUT);
	if (!here &&
	    !path_within(named, source->superproject ? source->superproject : source->top) &&
	    packing->vanished.count < WORKTREES_MOST)
		APPEND(packing->vanished, named);
}

checkout_list further_find(struct packing *packing)
{
	checkout_list worktrees = { 0 };

	FOR_EACH (name, names_in(AT_FDCWD, INNER_GIT "/worktrees")) {
		const char *git_dir = path_join(INNER_GIT "/worktrees", *name);
		const char *named;
		struct checkout worktree = checkout_of_worktree(git_dir, packing->order, &named);

		if (access(path_join(git_dir, "HEAD"), F_OK) < 0)
			continue;
		APPEND(worktrees, worktree);
		if (worktree.folder)
			APPEND(packing->apart, worktree.folder);
		else if (named)
			note_missing(packing, named);
	}
	return worktrees;
}

/* Not the end of the run, so that a later run that changes nothing there gives the same commit. */
static int64_t last_move_of_head(const struct checkout *checkout)
{
	struct stat about;

	return lstat(path_join(checkout->git_dir, "logs/HEAD"), &about) == 0 ||
			       lstat(path_join(checkout->git_dir, "HEAD"), &about) == 0
		       ? about.st_mtime
		       : 0;
}

int further_commit(struct packing *packing, struct checkout *checkout, struct packing *own,
		   struct error *err)
{
	struct leftovers leftovers;

	strings_extend(&checkout->excluded, packing->apart.items);
	/* What the outer checkout's rules kept off the branch must not be imported this way. */
	if (checkout->place == CHECKOUT_IN_TREE)
		FOR_EACH (path, packing->kept_off)
			if (path_beneath(*path, checkout->folder))
				APPEND(checkout->excluded, *path);
	TRY(checkout_enter(checkout, packing->worktree, err));
	TRY(confined_set_date(last_move_of_head(checkout), err));
	own->head = own->parent = confined_object("HEAD", "commit");
	/* A HEAD that git cannot read must not pass for one with no commit yet. */
	if (!own->parent)
		TRY(confined_run(GIT("symbolic-ref", "HEAD"), NULL, err));
	TRY(leftovers_gather(packing, checkout, own, &leftovers, err));
	if (!leftovers.are_none)
		TRY(leftovers_commit(own, leftovers.tree, NULL, "uncommitted", &own->head, err));
	if (!checkout->folder && leftovers.held.count)
		left_unsaved(&packing->left, checkout->git_dir,
			     "it needs a git filter that only the host has");
	return checkout->folder ? compare_checkout(packing, checkout, &leftovers, err) : 0;
}

/* "stash/staged" becomes "stash/worktrees/NAME/staged". A commit's own name needs no more. */
static const char *among_all(const char *ref, const char *name)
{
	int kind = (int)strcspn(ref, "/");

	return text_after(ref, "detached/")
		       ? ref
		       : pool_format("%.*s/worktrees/%s%s", kind, ref, name, ref + kind);
}

static int save(struct packing *packing, struct checkout *worktree, size_t number,
		struct error *err)
{
	const char *name = side_refs_word(path_name(worktree->git_dir));
	json_auto_t *refs = json_object();
	struct packing own = { .worktree = packing->worktree, .refs = refs };

	TRY(further_commit(packing, worktree, &own, err));
	if (own.head != own.parent)
		side_refs_keep(packing, path_join("worktrees", name), own.head);
	if (own.parent && !checkout_branch(worktree) &&
	    !side_refs_is_on_branch(packing, own.parent))
		side_refs_keep(packing, pool_format("detached/%zu", number), own.parent);
	TRY(side_refs_of_repository(&own, "refs/worktree", (strings){ 0 }, err));
	TRY(side_refs_of_checkout(&own, worktree, err));
	FOR_EACH_MEMBER (ref, object, refs)
		side_refs_keep(packing, among_all(text_decode(ref), name),
			       json_string_value(object));
	packing->has_too_many_refs |= own.has_too_many_refs;
	return 0;
}

void further_save(struct packing *packing, checkout_list worktrees)
{
	FOR_EACH (worktree, worktrees) {
		size_t number = (size_t)(worktree - worktrees.items);
		const char *place = worktree->folder ? worktree->folder : worktree->git_dir;

		if (number >= WORKTREES_MOST)
			left_unsaved(&packing->left, place, "there are too many worktrees");
		else if (save(packing, worktree, number, IGNORED) < 0)
			left_failed(&packing->left, place, "git could not save this worktree");
		else
			APPEND(packing->git_dirs, worktree->git_dir);
	}
}
