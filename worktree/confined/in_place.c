/* In place the files stay in the user's checkout. What has to follow them is HEAD and the index. */
#include "worktree/confined/packing.h"

#include "worktree/confined/git.h"
#include "worktree/in_place/conflicts.h"
#include "worktree/in_place/follow.h"
#include "worktree/in_place/operation_check.h"

#include <unistd.h>

enum { NAMED_MOST = 100000 };

static const char *tree_after(strings entries)
{
	return confined_stage(entries, IGNORED) < 0
		       ? NULL
		       : confined_ask(GIT("write-tree", "--missing-ok"));
}

/* All are NULL if the index file cannot be read. */
static struct index_trees split_index(const struct repository *source, const char *index)
{
	const char *copy = confined_index();
	struct index_trees trees = { 0 };
	strings entries[STAGES] = { 0 };

	unlink(copy);
	trees.of[0] = leftovers_of_index(index);
	if (trees.of[0])
		return trees;

	strings unmerged = confined_items(GIT("ls-files", "--unmerged", "-z"), '\0');

	if (!unmerged.count)
		return trees;
	/* Each is "MODE OBJECT STAGE\tPATH". */
	FOR_EACH (entry, unmerged) {
		const char *path = entry_path(*entry);
		const char *stage = path - strlen("1\t");

		APPEND(entries[0], conflicts_removal(source, path));
		APPEND(entries[(unsigned)(*stage - '0') % STAGES],
		       pool_format("%.*s\t%s", (int)(stage - *entry) - 1, *entry, path));
	}
	for (int stage = 0; stage < STAGES; stage++) {
		if (entries[stage].count && !(trees.of[stage] = tree_after(entries[stage])))
			return (struct index_trees){ 0 };
		unlink(copy);
	}
	return trees;
}

static void note_object(struct packing *packing, const char *field, const char *object)
{
	if (object)
		json_object_set_new(packing->objects, field, json_string(object));
}

/* Only those that exist, as a file of the task's that names any other must not stop the pack. */
static int find_named(struct packing *packing, const struct operation *operation, struct error *err)
{
	const struct repository *source = &packing->worktree->source;
	strings wanted = operation_list_objects(source, operation);
	strings lines;

	if (!wanted.count)
		return 0;
	TRY(confined_walk(GIT("cat-file", "--batch-check=%(objectname)"), wanted, &lines, err));
	FOR_EACH (line, lines)
		if (repository_is_object_name(source, *line) && packing->named.count < NAMED_MOST)
			APPEND(packing->named, *line);
	return 0;
}

static void note_index(struct packing *packing, const char *field, struct index_trees trees,
		       const char *commit)
{
	if (!trees.of[0])
		trees.of[0] = confined_object(commit, "tree");
	for (int stage = 0; stage < STAGES; stage++)
		note_object(packing, conflicts_field(field, stage), trees.of[stage]);
}

int describe_in_place(struct packing *packing, const struct checkout *own, struct error *err)
{
	const struct worktree *worktree = packing->worktree;
	bool took_over = access(INNER_ORIGIN "/" OPERATION_FOLDER, F_OK) == 0;
	struct index_trees began = split_index(&worktree->source, INNER_ORIGIN "/index");
	struct index_trees staged = split_index(&worktree->source, INNER_GIT "/index");
	struct operation operation;

	/* The conflicts of a merge that the task began go with that merge. */
	if (conflicts_exist(staged) && !took_over && !conflicts_exist(began))
		staged = (struct index_trees){ 0 };
	packing->on = checkout_branch(own);
	if (!same_name(packing->on, worktree->head_ref))
		note_object(packing, "first_tip", confined_object(worktree->head_ref, "commit"));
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
