#include "worktree/confined.h"

#include "core/files.h"
#include "core/path.h"
#include "core/text.h"
#include "worktree/confined_git.h"
#include "worktree/leftovers.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define CLEAN_GIT "/tmp/cordon-git"

enum { SIDE_REFS_MOST = 1000 };

struct packing {
	const struct worktree *worktree;
	const char *parent; /* the commit that the task ended on */
	const char *head;
	const char *left_behind;
	json_t *refs;
};

static const char *final_head(const struct worktree *worktree)
{
	char *text = read_file(AT_FDCWD, INNER_GIT "/HEAD", KIB(4), NULL);

	if (text && (text_after(text, "ref: refs/") ||
		     repository_is_object_name(&worktree->source, text_trim(text))))
		return text;
	return pool_format("ref: refs/heads/%s", worktree->branch);
}

/*
 * A git directory with the task's refs and objects but the configuration that the task began with.
 * So no filter, hook or stale lock that it left behind can run, or keep its work from being saved.
 */
static int enter_clean_git_dir(const struct worktree *worktree, struct error *err)
{
	static const char *const borrowed[] = {
		INNER_GIT "/objects",	   INNER_GIT "/refs",
		INNER_GIT "/packed-refs",  INNER_GIT "/logs",
		INNER_GIT "/info/exclude", INNER_GIT "/info/sparse-checkout",
		INNER_ORIGIN "/config",	   INNER_ORIGIN "/shallow",
	};
	strings stores = { 0 };

	/* The task may have deleted these. If they cannot be made, git will say so. */
	make_folders(INNER_GIT "/objects", 0755);
	make_folders(INNER_GIT "/refs", 0755);
	if (make_folders(CLEAN_GIT "/info", 0700) < 0 ||
	    create_file(AT_FDCWD, CLEAN_GIT "/HEAD", final_head(worktree)) < 0)
		return fail_errno(err, "cannot make " CLEAN_GIT);
	for (size_t i = 0; i < COUNT(borrowed); i++) {
		const char *link = path_moved(borrowed[i], INNER_GIT, CLEAN_GIT);

		if (symlink(borrowed[i],
			    link ? link : path_moved(borrowed[i], INNER_ORIGIN, CLEAN_GIT)) < 0)
			return fail_errno(err, "cannot link to %s", borrowed[i]);
	}
	for (size_t i = 0; i < worktree->stores.count; i++)
		APPEND(stores, pool_format(INNER_OBJECTS "/%zu", i));
	if (setenv("GIT_DIR", CLEAN_GIT, 1) < 0 || setenv("GIT_WORK_TREE", INNER_WORK, 1) < 0 ||
	    setenv("GIT_ALTERNATE_OBJECT_DIRECTORIES", text_join(stores, ":"), 1) < 0)
		return fail_errno(err, "cannot set git's variables");
	return 0;
}

static void keep_ref(struct packing *packing, const char *name, const char *object)
{
	if (json_object_size(packing->refs) >= SIDE_REFS_MOST ||
	    json_object_set_new(packing->refs, text_encode(name), json_string(object)) < 0)
		packing->left_behind = pool_format("refs beyond the first %d", SIDE_REFS_MOST);
}

static int commit_tree(const struct packing *packing, const char *tree, const char *what,
		       const char **commit, struct error *err)
{
	const char *message = pool_format("Save what %s left %s", packing->worktree->branch, what);

	return confined_git_run(ARGUMENTS("commit-tree", "-m", message, tree,
					  packing->parent ? "-p" : NULL, packing->parent),
				commit, err);
}

/* Whether the last run of this task saved the very same leftovers. */
static bool is_saved_already(const struct packing *packing, const char *tree)
{
	const char *previous = packing->worktree->previous;
	const char *found = previous ? confined_git_ask(ARGUMENTS("rev-list", "--max-count=1",
								  "--no-commit-header",
								  "--format=%T %P", previous, "--"))
				     : NULL;

	return found && text_equal(found, pool_format("%s %s", tree,
						      packing->parent ? packing->parent : ""));
}

static int commit_leftovers(struct packing *packing, int64_t ended, struct error *err)
{
	const char *date = pool_format("@%lld +0000", (long long)(ended / 1000));
	const char *parent = packing->parent;
	struct leftovers leftovers;
	const char *staged;

	if (setenv("GIT_AUTHOR_DATE", date, 1) < 0 || setenv("GIT_COMMITTER_DATE", date, 1) < 0)
		return fail_errno(err, "cannot set git's variables");
	TRY(leftovers_gather(packing->worktree, parent, &leftovers, err));
	packing->left_behind = leftovers.left_behind;
	if (leftovers.staged_tree) {
		TRY(commit_tree(packing, leftovers.staged_tree, "staged", &staged, err));
		keep_ref(packing, "stash/staged", staged);
	}

	const char *unchanged = confined_git_ask(
		parent ? ARGUMENTS("rev-parse", "--verify", pool_format("%s^{tree}", parent))
		       : ARGUMENTS("hash-object", "-t", "tree", "--stdin"));

	packing->head = parent;
	if (unchanged && text_equal(leftovers.tree, unchanged))
		return 0;
	packing->head = packing->worktree->previous;
	if (is_saved_already(packing, leftovers.tree))
		return 0;
	return commit_tree(packing, leftovers.tree, "uncommitted", &packing->head, err);
}

static bool is_on_the_branch(const struct packing *packing, const char *object)
{
	struct error ignored;

	return packing->head &&
	       ((packing->parent && text_equal(object, packing->parent)) ||
		confined_git_run(ARGUMENTS("merge-base", "--is-ancestor", object, packing->head),
				 NULL, &ignored) == 0);
}

/* Branches, tags, notes and stashes that the task made or moved. */
static int find_side_refs(struct packing *packing, struct error *err)
{
	const char *own = pool_format("heads/%s", packing->worktree->branch);
	size_t size = 0;
	const char *before = read_file(AT_FDCWD, INNER_ORIGIN "/packed-refs", MIB(512), &size);
	strings known = text_split(before ? before : "", size, '\n');
	strings present;
	strings stashes = { 0 };

	strings_sort_unique(&known);
	TRY(confined_git_list(ARGUMENTS("for-each-ref", "--format=%(objectname) %(refname)",
					"refs/heads", "refs/notes", "refs/stash", "refs/tags"),
			      '\n', &present, err));
	FOR_EACH (line, present) {
		size_t digits = strcspn(*line, " ");
		const char *object = pool_slice(*line, digits);
		const char *name = text_after(*line + digits, " refs/");

		if (!name || strings_contain(known, *line))
			continue;
		if (text_equal(name, "stash"))
			TRY(confined_git_list(
				ARGUMENTS("rev-list", "--walk-reflogs", "refs/stash", "--"), '\n',
				&stashes, err));
		if (text_equal(name, "stash") && !stashes.count)
			APPEND(stashes, object);
		if (!text_equal(name, "stash") &&
		    !(text_equal(name, own) && is_on_the_branch(packing, object)))
			keep_ref(packing, name, object);
	}
	FOR_EACH (stash, stashes)
		keep_ref(packing, pool_format("stash/%td", stash - stashes.items), *stash);
	return 0;
}

static void keep_commit_in_file(struct packing *packing, const char *path, const char *name)
{
	char *text = read_file(AT_FDCWD, path_join(INNER_GIT, path), KIB(4), NULL);
	const char *commit = text ? text_trim(text) : NULL;

	if (commit && repository_is_object_name(&packing->worktree->source, commit) &&
	    confined_git_ask(ARGUMENTS("cat-file", "-t", commit)) &&
	    !is_on_the_branch(packing, commit))
		keep_ref(packing, name, commit);
}

/* Commits that no ref names: what a rebase or merge put aside, and the heads of other worktrees. */
static void find_loose_commits(struct packing *packing)
{
	strings others = { 0 };

	keep_commit_in_file(packing, "rebase-merge/autostash", "stash/rebase");
	keep_commit_in_file(packing, "rebase-apply/autostash", "stash/rebase-apply");
	keep_commit_in_file(packing, "MERGE_AUTOSTASH", "stash/merge");
	list_folder(AT_FDCWD, INNER_GIT "/worktrees", &others);
	FOR_EACH (other, others)
		keep_commit_in_file(packing, pool_format("worktrees/%s/HEAD", *other),
				    pool_format("detached/%td", other - others.items));
}

static int write_pack(const struct packing *packing, int pack, struct error *err)
{
	/* --local leaves out what the source has. Whether that is all there, the host checks. */
	struct program git =
		confined_git(ARGUMENTS("pack-objects", "--revs", "--local", "--quiet",
				       "--missing=allow-any", "--delta-base-offset", "--stdout"));
	const char *base = packing->worktree->base;
	strings revisions = { 0 };
	const char *name;
	json_t *object;

	if (packing->head && !(base && text_equal(packing->head, base)))
		APPEND(revisions, packing->head);
	json_object_foreach (packing->refs, name, object)
		APPEND(revisions, json_string_value(object));
	if (!revisions.count)
		return 0;
	if (base)
		APPEND(revisions, pool_format("^%s", base));
	git.input = pool_format("%s\n", text_join(revisions, "\n"));
	git.input_size = strlen(git.input);
	git.output_fd = pack;
	return program_run(&git, NULL, err);
}

static int print_manifest(const struct packing *packing, struct error *err)
{
	const char *base = packing->worktree->base;
	const char *head = packing->head;
	const char *commits = NULL;
	strings files = { 0 };

	if (head && !(base && text_equal(head, base))) {
		TRY(confined_git_run(
			ARGUMENTS("rev-list", "--count", head, base ? "--not" : "--", base, "--"),
			&commits, err));
		TRY(confined_git_changes(base, head, &files, err));
	}

	json_auto_t *manifest =
		json_pack("{ss? sO sI sI sb so}", "head", head, "refs", packing->refs, "commits",
			  (json_int_t)(commits ? strtoll(commits, NULL, 10) : 0), "files",
			  (json_int_t)files.count, "leftovers", head != packing->parent,
			  "left_behind", json_text(packing->left_behind));

	if (json_dumpfd(manifest, STDOUT_FILENO, JSON_COMPACT) < 0)
		return fail_errno(err, "cannot write the manifest");
	return 0;
}

int confined_pack(const struct worktree *worktree, int64_t ended, int pack, struct error *err)
{
	json_auto_t *refs = json_object();
	struct packing packing = { .worktree = worktree, .refs = refs };

	TRY(enter_clean_git_dir(worktree, err));
	packing.parent = confined_git_ask(ARGUMENTS("rev-parse", "--verify", "HEAD^{commit}"));
	if (!packing.parent)
		packing.parent = worktree->base;
	TRY(commit_leftovers(&packing, ended, err));
	TRY(find_side_refs(&packing, err));
	find_loose_commits(&packing);
	TRY(write_pack(&packing, pack, err));
	return print_manifest(&packing, err);
}
