/*
 * Confined: compares the files of a checkout with the tree that was made of them.
 *
 * The walk reads each folder once and no file. What it does not find in the tree is a stray. git is
 * asked which strays it ignores, all at once; a stray folder that it does not ignore is walked in
 * turn, and gives the strays of the next round.
 */
#include "worktree/confined/packing.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/prefix.h"
#include "common/rebuildable.h"
#include "common/remove.h"
#include "worktree/confined/git.h"
#include "worktree/confined/given.h"
#include "worktree/host/copies.h"

#include <limits.h>
#include <sys/stat.h>

struct entry {
	const char *path;
	bool is_folder;
	bool is_in_cache; /* such as .venv, which has a .gitignore that ignores all in it */
};

typedef LIST(struct entry) entry_list;

struct walk {
	struct packing *packing;
	const struct checkout *checkout;
	const struct leftovers *leftovers;
	entry_list strays;
};

/* Files, links and folders: a FIFO or a socket holds nothing. */
static int list_entries(const char *folder, entry_list *entries)
{
	if (strlen(folder) >= PATH_MAX - NAME_MAX - 1)
		return errno = ENAMETOOLONG, -1;

	autoclosedir DIR *listing = open_listing(AT_FDCWD, folder);
	const struct dirent *found;
	struct stat about;

	if (!listing || access(folder, X_OK) < 0)
		return -1;
	while ((found = next_entry(listing))) {
		mode_t kind = (mode_t)DTTOIF(found->d_type);

		if (found->d_type == DT_UNKNOWN) {
			TRY(fstatat(dirfd(listing), found->d_name, &about, AT_SYMLINK_NOFOLLOW));
			kind = about.st_mode;
		}
		if (S_ISDIR(kind) || S_ISREG(kind) || S_ISLNK(kind))
			APPEND(*entries, (struct entry){ .path = path_join(folder, found->d_name),
							 .is_folder = S_ISDIR(kind) });
	}
	return errno ? -1 : 0;
}

static bool is_dot_git(const struct entry *entry)
{
	return text_equal(path_name(entry->path), ".git");
}

static bool can_be_rebuilt(const struct entry *entry)
{
	autoclose int parent = open(path_parent(entry->path), O_PATH | O_CLOEXEC);

	return is_rebuildable(parent, path_name(entry->path));
}

static bool meet_repository(struct packing *packing, const char *folder, enum checkout_place place)
{
	struct checkout nested;

	if (!checkout_at(folder, packing->order, &nested))
		return false;
	nested.place = place;
	APPEND(packing->nested, nested);
	return true;
}

bool compare_search(struct packing *packing, const char *folder)
{
	entry_list entries = { 0 };

	if (given_is_untouched(folder))
		return true;

	bool has_files = list_entries(folder, &entries) < 0;

	FOR_EACH (entry, entries)
		if (is_dot_git(entry) && (strings_contain(packing->apart, folder) ||
					  meet_repository(packing, folder, CHECKOUT_IN_OUTPUT)))
			return true;
	FOR_EACH (entry, entries)
		if (!entry->is_folder || can_be_rebuilt(entry) ||
		    compare_search(packing, entry->path))
			has_files = true;
	return has_files;
}

/* What is not unsaved is left to the checkout around this one, if that answers for the files. */
static void note(struct walk *walk, const char *path, enum fate fate)
{
	if (walk->checkout->place == CHECKOUT_APART)
		left_note(&walk->packing->left, path, fate);
}

static const char *relative(const struct walk *walk, const char *path)
{
	return path + strlen(walk->checkout->folder) + 1;
}

static void sort_ignored(struct walk *walk, const struct entry *entry)
{
	struct packing *packing = walk->packing;
	const char *path = entry->path;
	entry_list entries = { 0 };

	if (strings_contain(packing->apart, path))
		return;
	APPEND(packing->kept_off, path);
	if (entry->is_in_cache || can_be_rebuilt(entry)) {
		note(walk, path, FATE_REBUILDABLE);
		return;
	}
	/* The host tells what a set-up gave from the task's own. */
	if (!packing->worktree->underlay.has_work && given_is_untouched(path)) {
		note(walk, path, FATE_OUTPUT);
		return;
	}
	if (!entry->is_folder && copies_include(path)) {
		if (!given_is_untouched(path) && !copy_is_unedited(path))
			left_unsaved(&packing->left, path, "an edited --copy");
	} else if (entry->is_folder &&
		   (copies_lie_in(path) ||
		    strings_after(packing->apart, pool_format("%s/", path))) &&
		   list_entries(path, &entries) == 0) {
		FOR_EACH (inner, entries) {
			if (is_dot_git(inner))
				meet_repository(packing, path, CHECKOUT_IN_OUTPUT);
			sort_ignored(walk, inner);
		}
	} else if (!entry->is_folder || compare_search(packing, path)) {
		note(walk, path, FATE_OUTPUT);
	}
}

static void note_not_added(struct walk *walk, const char *path)
{
	bool is_shut = faccessat(AT_FDCWD, path, R_OK, AT_SYMLINK_NOFOLLOW) < 0;

	left_failed(&walk->packing->left, path, is_shut ? "unreadable" : "git could not add it");
}

/* A repository in the main checkout gives its files to the branch. Any other is saved apart. */
static bool is_saved_apart(struct walk *walk, const char *folder)
{
	enum checkout_place place = walk->checkout->place;

	return !walk->checkout->is_main && meet_repository(walk->packing, folder, place);
}

static void sort_link(struct walk *walk, const char *folder)
{
	struct packing *packing = walk->packing;

	if (!packing->worktree->underlay.has_work && given_is_untouched(folder))
		return;
	if (is_saved_apart(walk, folder))
		return;
	if (!meet_repository(packing, folder, CHECKOUT_APART)) {
		if (compare_search(packing, folder))
			left_unsaved(&packing->left, folder, "a new submodule");
		return;
	}

	packing->nested.items[packing->nested.count - 1].linked =
		confined_entry(packing->worktree->base, relative(walk, folder)) ?: "";
}

static void sort_dot_git(struct walk *walk, const char *folder, const char *path)
{
	enum checkout_place place = walk->checkout->place;

	if (!text_equal(folder, walk->checkout->folder) &&
	    !meet_repository(walk->packing, folder,
			     place == CHECKOUT_APART ? CHECKOUT_IN_TREE : place) &&
	    !tree_is_hollow(AT_FDCWD, path))
		left_unsaved(&walk->packing->left, path, "git saves nothing by that name");
}

static void walk_folder(struct walk *walk, const char *folder, bool is_cache)
{
	const struct leftovers *leftovers = walk->leftovers;
	entry_list entries = { 0 };

	if (list_entries(folder, &entries) < 0)
		left_failed(&walk->packing->left, folder,
			    errno == ENAMETOOLONG ? "the path is too long" : "unreadable");
	FOR_EACH (entry, entries) {
		const char *name = relative(walk, entry->path);

		entry->is_in_cache = is_cache;
		if (walk->checkout->is_main && given_is_no_work(entry->path))
			continue;
		if (is_dot_git(entry)) {
			sort_dot_git(walk, folder, entry->path);
		} else if (!entry->is_folder) {
			if (!strings_contain(leftovers->files, name))
				APPEND(walk->strays, *entry);
			else if (strings_contain(leftovers->stale, name))
				note_not_added(walk, entry->path);
		} else if (strings_contain(walk->packing->apart, entry->path)) {
			continue;
		} else if (strings_contain(leftovers->links, name)) {
			sort_link(walk, entry->path);
		} else if (strings_after(leftovers->files, pool_format("%s/", name)) ||
			   strings_after(leftovers->links, pool_format("%s/", name))) {
			walk_folder(walk, entry->path, false);
		} else {
			APPEND(walk->strays, *entry);
		}
	}
}

/* With "./", or git would take a name that starts with a colon for a pattern. */
static const char *as_question(const struct walk *walk, const struct entry *entry)
{
	return pool_format("./%s", relative(walk, entry->path));
}

static int ask_ignored(const struct walk *walk, entry_list strays, strings *ignored,
		       struct error *err)
{
	struct program git = GIT("check-ignore", "--no-index", "-z", "--stdin");
	struct program_result result;
	strings paths = { 0 };

	FOR_EACH (stray, strays)
		APPEND(paths, as_question(walk, stray));
	program_feed(&git, paths);
	TRY(program_try(git, &result, err));
	/* If git fails, what it has not named counts as not ignored, and so is kept. */
	*ignored = strings_sorted(text_split(result.output, result.output_size, '\0'));
	return 0;
}

int compare_checkout(struct packing *packing, const struct checkout *checkout,
		     const struct leftovers *leftovers, struct error *err)
{
	struct walk walk = { .packing = packing, .checkout = checkout, .leftovers = leftovers };

	note(&walk, checkout->folder, FATE_SAVED);
	FOR_EACH (name, leftovers->held) {
		const char *path = path_join(checkout->folder, *name);

		APPEND(packing->kept_off, path);
		left_unsaved(&packing->left, path, "it needs a git filter that only the host has");
	}
	FOR_EACH (path, leftovers->stripped)
		if (checkout->place == CHECKOUT_APART)
			APPEND(packing->left,
			       (struct left_path){ .path = path_join(checkout->folder, *path),
						   .fate = FATE_OUTPUT,
						   .why = "a filter strips it" });
	walk_folder(&walk, checkout->folder, false);
	while (walk.strays.count) {
		entry_list strays = walk.strays;
		strings ignored;

		walk.strays = (entry_list){ 0 };
		TRY(ask_ignored(&walk, strays, &ignored, err));
		FOR_EACH (stray, strays)
			if (strings_contain(ignored, as_question(&walk, stray)))
				sort_ignored(&walk, stray);
			else if (!stray->is_folder)
				note_not_added(&walk, stray->path);
			else if (!is_saved_apart(&walk, stray->path))
				walk_folder(&walk, stray->path,
					    stray->is_in_cache || can_be_rebuilt(stray));
	}
	return 0;
}
