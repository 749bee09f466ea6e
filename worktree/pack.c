#include "worktree/confined.h"

#include "core/cleanup.h"
#include "core/files.h"
#include "core/path.h"
#include "core/text.h"
#include "worktree/confined_git.h"
#include "worktree/follow.h"
#include "worktree/leftovers.h"
#include "worktree/operation_check.h"
#include "worktree/packing.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CLEAN_GIT "/tmp/cordon-git"

enum { NAMED_MOST = 100000 };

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
	strings borrowed =
		text_words("objects refs packed-refs logs lfs info/exclude info/sparse-checkout");
	strings names = { 0 };
	strings stores = { 0 };

	/* The task may have deleted these. If they cannot be made, git will say so. */
	make_folders(INNER_GIT "/objects", 0755);
	make_folders(INNER_GIT "/refs", 0755);
	make_folders(INNER_GIT "/lfs", 0755);
	list_folder(AT_FDCWD, INNER_GIT, &names);
	FOR_EACH (name, names)
		if (text_after(*name, "sharedindex."))
			APPEND(borrowed, *name);
	if (make_folders(CLEAN_GIT "/info", 0700) < 0 ||
	    create_file(AT_FDCWD, CLEAN_GIT "/HEAD", final_head(worktree)) < 0 ||
	    symlink(INNER_ORIGIN "/config", CLEAN_GIT "/config") < 0 ||
	    symlink(INNER_ORIGIN "/attributes", CLEAN_GIT "/info/attributes") < 0 ||
	    symlink(INNER_ORIGIN "/shallow", CLEAN_GIT "/shallow") < 0)
		return fail_errno(err, "cannot make " CLEAN_GIT);
	FOR_EACH (name, borrowed)
		if (symlink(path_join(INNER_GIT, *name), path_join(CLEAN_GIT, *name)) < 0)
			return fail_errno(err, "cannot link to " INNER_GIT "/%s", *name);
	for (size_t i = 0; i < worktree->stores.count; i++)
		APPEND(stores, worktree_inner_store(worktree, i));
	if (setenv("GIT_DIR", CLEAN_GIT, 1) < 0 || setenv("GIT_WORK_TREE", INNER_WORK, 1) < 0 ||
	    setenv("GIT_ALTERNATE_OBJECT_DIRECTORIES", text_join(stores, ":"), 1) < 0)
		return fail_errno(err, "cannot set git's variables");
	return 0;
}

/* git leaves one behind whenever the disk fills up, so each attempt would take more room. */
static void clear_unfinished_objects(void)
{
	strings folders = { 0 };

	list_folder(AT_FDCWD, INNER_GIT "/objects", &folders);
	FOR_EACH (folder, folders) {
		autoclosedir DIR *listing =
			open_listing(AT_FDCWD, path_join(INNER_GIT "/objects", *folder));
		const struct dirent *entry;

		while (listing && (entry = next_entry(listing)))
			if (text_after(entry->d_name, "tmp_"))
				unlinkat(dirfd(listing), entry->d_name, 0);
	}
}

/* `other` is a second parent, or NULL. */
static int commit_tree(const struct packing *packing, const char *tree, const char *other,
		       const char *what, const char **commit, struct error *err)
{
	const char *message = pool_format("Save what %s left %s", packing->worktree->branch, what);

	return confined_git_run(ARGUMENTS("commit-tree", "-m", message, tree,
					  packing->parent || other ? "-p" : NULL,
					  packing->parent ? packing->parent : other,
					  packing->parent && other ? "-p" : NULL, other),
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

static int commit_leftovers(struct packing *packing, const struct errand *errand, struct error *err)
{
	const char *date = pool_format("@%lld +0000", (long long)(errand->ended / 1000));
	const char *parent = packing->parent;
	struct leftovers leftovers;
	const char *staged;

	if (setenv("GIT_AUTHOR_DATE", date, 1) < 0 || setenv("GIT_COMMITTER_DATE", date, 1) < 0)
		return fail_errno(err, "cannot set git's variables");
	TRY(leftovers_gather(errand, parent, &leftovers, err));
	packing->left_behind = leftovers.left_behind;
	if (leftovers.staged_tree) {
		TRY(commit_tree(packing, leftovers.staged_tree, NULL, "staged", &staged, err));
		side_refs_keep(packing, "stash/staged", staged);
	}

	const char *unchanged = confined_git_ask(
		parent ? ARGUMENTS("rev-parse", "--verify", pool_format("%s^{tree}", parent))
		       : ARGUMENTS("hash-object", "-t", "tree", "--stdin"));

	const char *merged = errand->previous_is_merged ? packing->worktree->previous : NULL;

	if (merged && parent &&
	    confined_git_run(ARGUMENTS("merge-base", "--is-ancestor", merged, parent), NULL, err) ==
		    0)
		merged = NULL;
	packing->head = parent;
	if (!merged && unchanged && text_equal(leftovers.tree, unchanged))
		return 0;
	packing->head = packing->worktree->previous;
	if (is_saved_already(packing, leftovers.tree))
		return 0;
	return commit_tree(packing, leftovers.tree, merged, "uncommitted", &packing->head, err);
}

static void note_object(struct packing *packing, const char *field, const char *object)
{
	if (object)
		json_object_set_new(packing->objects, field, json_string(object));
}

static const char *object_named(const char *name, const char *type)
{
	return name ? confined_git_ask(ARGUMENTS("rev-parse", "--verify", "--end-of-options",
						 pool_format("%s^{%s}", name, type)))
		    : NULL;
}

/* Only those that exist, as a file of the task's that names any other must not stop the pack. */
static int find_named(struct packing *packing, const struct operation *operation, struct error *err)
{
	const struct repository *source = &packing->worktree->source;
	struct program git = confined_git(ARGUMENTS("cat-file", "--batch-check=%(objectname)"));
	strings wanted = operation_list_objects(source, operation);
	struct program_result result;

	if (!wanted.count)
		return 0;
	git.input = pool_format("%s\n", text_join(wanted, "\n"));
	git.input_size = strlen(git.input);
	TRY(program_run(&git, &result, err));

	strings lines = text_split(result.output, result.output_size, '\n');

	FOR_EACH (line, lines)
		if (repository_is_object_name(source, *line) && packing->named.count < NAMED_MOST)
			APPEND(packing->named, *line);
	return 0;
}

static void note_index(struct packing *packing, const char *field, struct index_trees trees,
		       const char *commit)
{
	if (!trees.of[0])
		trees.of[0] = object_named(commit, "tree");
	for (int stage = 0; stage < STAGES; stage++)
		note_object(packing, conflicts_field(field, stage), trees.of[stage]);
}

/* The files stay in the user's checkout. What has to follow them there is HEAD and the index. */
static int describe_in_place(struct packing *packing, struct error *err)
{
	const struct worktree *worktree = packing->worktree;
	bool took_over = access(INNER_ORIGIN "/" OPERATION_FOLDER, F_OK) == 0;
	struct index_trees began = conflicts_split(&worktree->source, INNER_ORIGIN "/index");
	struct index_trees staged = conflicts_split(&worktree->source, INNER_GIT "/index");
	struct operation operation;

	/* The conflicts of a merge that the task began go with that merge. */
	if (conflicts_exist(staged) && !took_over && !conflicts_exist(began))
		staged = (struct index_trees){ 0 };
	packing->on = text_after(text_trim(pool_copy(final_head(worktree))), "ref: ");
	if (!packing->on || !worktree->head_ref || !text_equal(packing->on, worktree->head_ref))
		note_object(packing, "left", object_named(worktree->head_ref, "commit"));
	note_index(packing, "began", began, worktree->base);
	note_index(packing, "staged", staged, packing->head);
	if (follow_is_bisecting(INNER_GIT))
		packing->unfinished = "a bisection";
	/* The host reads that state too, and tells of one that cannot be read. */
	if (operation_read(INNER_GIT, (struct owner){ getuid(), getgid() }, &operation, err) < 0 ||
	    !operation.kind)
		return 0;
	packing->unfinished = operation.kind->name;
	return took_over ? find_named(packing, &operation, err) : 0;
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

	json_auto_t *manifest = json_pack(
		"{ss? sO sI sI sb so so* ss* so*}", "head", head, "refs", packing->refs, "commits",
		(json_int_t)(commits ? strtoll(commits, NULL, 10) : 0), "files",
		(json_int_t)files.count, "leftovers", head != packing->parent, "left_behind",
		json_text(packing->left_behind), "on", packing->on ? json_bytes(packing->on) : NULL,
		"unfinished", packing->unfinished, "named",
		packing->named.count ? json_texts(packing->named.items) : NULL);

	if (json_object_update(manifest, packing->objects) < 0 ||
	    json_dumpfd(manifest, STDOUT_FILENO, JSON_COMPACT) < 0)
		return fail_errno(err, "cannot write the manifest");
	return 0;
}

int confined_pack(const struct errand *errand, int pack, struct error *err)
{
	const struct worktree *worktree = errand->worktree;
	json_auto_t *refs = json_object();
	json_auto_t *objects = json_object();
	struct packing packing = { .worktree = worktree, .refs = refs, .objects = objects };

	TRY(enter_clean_git_dir(worktree, err));
	clear_unfinished_objects();
	packing.parent = object_named("HEAD", "commit");
	if (!packing.parent && !worktree->in_place)
		packing.parent = worktree->base;
	packing.head = packing.parent;
	if (worktree->in_place)
		TRY(describe_in_place(&packing, err));
	else if (!errand->without_files)
		TRY(commit_leftovers(&packing, errand, err));
	TRY(side_refs_find(&packing, err));
	TRY(confined_git_check_room(err));
	TRY(pack_write(&packing, pack, err));
	return print_manifest(&packing, err);
}
