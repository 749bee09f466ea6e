/* Confined: turns the files that a task left in a checkout into a tree. */
#include "worktree/confined/packing.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "worktree/confined/git.h"
#include "worktree/confined/given.h"
#include "worktree/confined/refilter.h"
#include "worktree/host/changes.h"
#include "worktree/sync.h"

#include <unistd.h>

enum { NESTING_MOST = 16 };

const char *leftovers_of_index(const char *path)
{
	return confined_copy_index(path, confined_index()) < 0 ||
			       confined_list_index(&(strings){ 0 }, IGNORED) < 0
		       ? NULL
		       : confined_ask(GIT("write-tree", "--missing-ok"));
}

/* What is known before any file is looked at. */
struct outset {
	strings entries;       /* of the index */
	const char *committed; /* the parent's tree */
	const char *staged;    /* the index's; in the middle of a merge there is none */
	strings scope;	       /* pathspecs outside which no file needs a look */
};

/* Starts from the task's index, which knows of forced adds, or from `parent` if that is broken. */
static int survey(const struct checkout *checkout, const struct packing *own, struct outset *outset,
		  struct error *err)
{
	const char *parent = own->parent;
	struct running listing;
	strings paths = { 0 };
	/* In a large checkout the listing is slow, so the other questions are asked meanwhile. */
	bool is_listing =
		confined_copy_index(path_join(checkout->git_dir, "index"), confined_index()) == 0 &&
		confined_begin_index(&listing, err) == 0;
	const char *start = is_listing && checkout->folder && checkout->is_main
				    ? given_list_staged(&paths)
				    : NULL;

	outset->committed = parent ? confined_object(parent, "tree")
				   : changes_empty_tree(&own->worktree->source);
	if (!is_listing || confined_finish_index(listing, &outset->entries, err) < 0) {
		start = NULL;
		unlink(confined_index());
		TRY(confined_run(GIT("read-tree", parent ? parent : "--empty"), NULL, err));
		TRY(confined_list_index(&outset->entries, err));
	}
	outset->staged = start && same_name(start, parent) && !paths.count
				 ? outset->committed
				 : confined_ask(GIT("write-tree"));
	if (!start || !given_list_changes(outset->entries, paths, &outset->scope))
		outset->scope = list_of(WHOLE_SCOPE);
	return 0;
}

static bool has_entries(const char *folder)
{
	autoclosedir DIR *listing = open_listing(AT_FDCWD, folder);

	return listing && next_entry(listing);
}

/* The folders that the index has as links to other repositories, and that are not empty. */
static strings filled_links(strings entries)
{
	strings folders = { 0 };

	FOR_EACH (entry, entries) {
		const char *tab = strchr(*entry, '\t');

		if (tab && text_after(*entry + 1, " 160000 ") &&
		    has_entries(path_join(confined_folder(), tab + 1)))
			APPEND(folders, pool_format("%s/", tab + 1));
	}
	return folders;
}

/*
 * git would record a nested repository as a bare link, and its files would be lost. It does walk
 * into a folder that the index has a file in, so each gets one, which `git add` then finds gone.
 */
static int open_up(const struct worktree *worktree, strings folders, struct error *err)
{
	int digits = text_equal(worktree->source.object_format, "sha256") ? 64 : 40;
	strings lines = { 0 };

	FOR_EACH (folder, folders)
		APPEND(lines, pool_format("100644 %0*d\t%s.cordon-%s", digits, 1, *folder,
					  worktree->run_id));
	return confined_stage(lines, err);
}

/* Whether a repository in the checkout is saved by itself, and its files are no part of the tree.
 */
static bool is_apart(const struct packing *packing, const struct checkout *checkout,
		     const char *folder)
{
	return !checkout->is_main ||
	       strings_contain(packing->apart, path_tidy(folder, checkout->folder));
}

/* `spared` gets the folders that git is to leave alone. */
static int open_up_untracked(const struct packing *packing, const struct checkout *checkout,
			     strings scope, strings *spared, struct error *err)
{
	for (int round = 0;; round++) {
		strings untracked;
		strings nested = { 0 };

		TRY(adding_list_untracked(scope, &untracked, err));
		FOR_EACH (path, untracked) {
			if (!text_ends_with(*path, "/"))
				continue;
			if (round == NESTING_MOST || is_apart(packing, checkout, *path))
				APPEND(*spared, *path);
			else
				APPEND(nested, *path);
		}
		if (!nested.count)
			return 0;
		TRY(open_up(packing->worktree, nested, err));
		racy_reassure();
	}
}

/* An entry's tag is in lower case for --assume-unchanged, and S for --skip-worktree. */
static int heed_every_file(strings entries, struct error *err)
{
	strings overlooked = { 0 };

	FOR_EACH (entry, entries) {
		const char *tab = strchr(*entry, '\t');

		if (tab && strchr("hsS", **entry) &&
		    file_mode(AT_FDCWD, path_join(confined_folder(), tab + 1), AT_SYMLINK_NOFOLLOW))
			APPEND(overlooked, tab + 1);
	}
	racy_reassure();
	TRY(confined_feed(GIT("update-index", "--no-assume-unchanged", "-z", "--stdin"), overlooked,
			  err));
	racy_reassure();
	return confined_feed(GIT("update-index", "--no-skip-worktree", "-z", "--stdin"), overlooked,
			     err);
}

/* Whether some file was changed and staged, and then changed again. */
static bool has_versions_of_its_own(const char *staged, const char *parent, const char *tree)
{
	strings before;
	strings after;

	if (!staged || text_equal(staged, tree) ||
	    confined_changes(parent, staged, &before, IGNORED) < 0 || !before.count ||
	    confined_changes(staged, tree, &after, IGNORED) < 0)
		return false;
	return list_among(before, strings_sorted(after)).count > 0;
}

/* Whether the source had the submodule there in the history that the task has caught up with. */
static bool is_outdated(const struct worktree *worktree, const struct saved_link *link)
{
	const char *first = upstreams_read(INNER_ORIGIN).first_base;

	if (!first || !worktree->base)
		return false;
	return same_name(confined_entry(first, link->path), link->commit) ||
	       confined_ask(GIT("--literal-pathspecs", "log", "--format=%H", "--max-count=1", "-m",
				"--ignore-submodules=none",
				pool_format("--find-object=%s", link->commit),
				pool_format("%s..%s", first, worktree->base), "--", link->path));
}

/* Returns 1 if the folder is a submodule whose work is imported, and records where that is. */
static int record_link(const struct git_order *order, const char *folder, struct error *err)
{
	FOR_EACH (link, order->links) {
		if (!text_equal(folder, pool_format("%s/", link->path)))
			continue;
		/* One that the task never moved must not undo what a merge or a rebase brought. */
		if (!same_name(confined_entry(order->worktree->base, link->path), link->commit) &&
		    !is_outdated(order->worktree, link))
			TRY(confined_run(GIT("update-index", "--cacheinfo", "160000", link->commit,
					     link->path),
					 NULL, err));
		return 1;
	}
	return 0;
}

static int settle_links(const struct packing *packing, const struct checkout *checkout,
			strings entries, strings *spared, struct error *err)
{
	bool are_declared = access(INNER_WORK "/.gitmodules", F_OK) == 0;
	strings nested = { 0 };

	FOR_EACH (folder, filled_links(entries)) {
		if (checkout->is_main && given_is_no_work(path_tidy(*folder, INNER_WORK)))
			continue;

		int is_saved = checkout->is_main ? record_link(packing->order, *folder, err) : 0;

		TRY(is_saved);
		if (is_saved || are_declared || is_apart(packing, checkout, *folder))
			APPEND(*spared, *folder);
		else
			APPEND(nested, *folder);
	}
	return open_up(packing->worktree, nested, err);
}

static int add_files(const struct packing *packing, const struct checkout *checkout,
		     strings entries, strings scope, strings *stale, struct error *err)
{
	strings spared = { 0 };

	TRY(racy_settle(entries, checkout->is_main, err));
	TRY(settle_links(packing, checkout, entries, &spared, err));
	/* In place those marks are the user's, or are on files that are hidden from the task. */
	if (!git_kind(packing->worktree)->shares_index || !checkout->is_main)
		TRY(heed_every_file(entries, err));
	TRY(open_up_untracked(packing, checkout, scope, &spared, err));
	return adding_all(scope, spared, stale, err);
}

/* Where the files are gone. Each side of a conflict is in some commit, so any one will do. */
static int settle_conflicts(strings entries, const char **tree, struct error *err)
{
	strings settled = { 0 };

	FOR_EACH (entry, entries) {
		const char *tab = strchr(*entry, '\t');
		const char *mode = *entry + strlen("M ");

		if (tab && tab > mode && tab[-1] != '0')
			APPEND(settled, pool_format("%.*s0%s", (int)(tab - 1 - mode), mode, tab));
	}
	TRY(confined_stage(settled, err));
	return confined_run(GIT("write-tree"), tree, err);
}

/* The index's `entries` do as well if it gave the same tree, which spares most saves a process. */
static int list_tree(struct leftovers *leftovers, const char *staged, strings entries,
		     strings scope, struct error *err)
{
	strings words =
		CONCAT(ARGUMENTS("ls-tree", "-r", "-z", leftovers->tree, "--"), scope.items);
	bool is_same = same_name(staged, leftovers->tree);

	if (!is_same)
		TRY(confined_list(confined_git(words.items), '\0', &entries, err));
	FOR_EACH (entry, entries) {
		const char *tab = strchr(*entry, '\t');

		if (tab && text_after(*entry + (is_same ? strlen("H ") : 0), "160000 "))
			APPEND(leftovers->links, tab + 1);
		else if (tab)
			APPEND(leftovers->files, tab + 1);
	}
	strings_sort_unique(&leftovers->files);
	strings_sort_unique(&leftovers->links);
	return 0;
}

int leftovers_gather(const struct packing *packing, const struct checkout *checkout,
		     struct packing *own, struct leftovers *leftovers, struct error *err)
{
	const char *parent = own->parent;
	struct outset outset;

	*leftovers = (struct leftovers){ 0 };
	TRY(survey(checkout, own, &outset, err));

	const char *staged = outset.staged;
	strings entries = outset.entries;
	strings scope = outset.scope;

	leftovers->tree = staged;
	/* With no change the index is a commit's, and so it has a tree. */
	if (checkout->folder && scope.count) {
		TRY(add_files(packing, checkout, entries, scope, &leftovers->stale, err));
		TRY(confined_run(GIT("write-tree"), &leftovers->tree, err));
		TRY(list_tree(leftovers, staged, entries, scope, err));
	}
	if (!leftovers->tree)
		TRY(settle_conflicts(entries, &leftovers->tree, err));
	TRY(held_back_from(&leftovers->tree, parent, &leftovers->held, err));
	if (checkout->folder)
		TRY(refilter_list_stripped(leftovers->tree, &leftovers->stripped, err));
	if (same_name(staged, outset.committed))
		staged = NULL;
	if (staged)
		TRY(held_back_from(&staged, parent, &leftovers->held, err));
	if (has_versions_of_its_own(staged, parent, leftovers->tree)) {
		TRY(leftovers_commit(own, staged, NULL, "staged", &staged, err));
		side_refs_keep(own, "stash/staged", staged);
	}
	leftovers->are_none = same_name(leftovers->tree, outset.committed);
	return 0;
}

int leftovers_commit(const struct packing *packing, const char *tree, const char *other,
		     const char *what, const char **commit, struct error *err)
{
	const char *message = pool_format("Save what %s left %s", packing->worktree->branch, what);

	return confined_run(GIT("commit-tree", "-m", message, tree,
				packing->parent || other ? "-p" : NULL,
				packing->parent ? packing->parent : other,
				packing->parent && other ? "-p" : NULL, other),
			    commit, err);
}
