#include "worktree/confined/substitute.h"

#include "base/text.h"
#include "worktree/confined/git.h"
#include "worktree/host/changes.h"

#include <unistd.h>

#define INDEX "/tmp/cordon-substitute-index"
#define LINE_MOST "--max-count=100000"

static bool passes(struct trial *trial, const char *commit)
{
	return commit && trial_passes(trial, list_of(commit));
}

/* Whatever descends from a commit that fails, fails. So the line can be halved. */
static const char *find_parent(struct trial *trial, const struct substitute *substitute)
{
	strings lines;
	struct error ignored;

	if (trial_list(trial, ARGUMENTS("--first-parent", "--parents", LINE_MOST),
		       list_of(substitute->original), &lines, &ignored) < 0)
		return substitute->root;

	const char *found = substitute->root;
	size_t low = 0;
	size_t high = lines.count;

	/* Most often the last one's parent is the source's, and the first to try. */
	for (size_t at = high - 1; low < high && trial_may_go_on(trial); at = (low + high) / 2) {
		strings words = text_words(lines.items[at]);

		if (words.count > 1 && passes(trial, words.items[1])) {
			found = words.items[1];
			high = at;
		} else {
			low = at + 1;
		}
	}
	return found;
}

static const char *commit_tree(const struct substitute *substitute, const char *tree)
{
	const char *time = confined_ask(OFFLINE_GIT("rev-list", "--no-walk", "--no-commit-header",
						    "--format=%ct", substitute->original, "--"));
	uint64_t seconds = 0;
	strings words = { 0 };

	if (!time || !text_to_number(time, INT32_MAX, &seconds))
		seconds = 0;
	strings_extend(
		&words,
		ARGUMENTS("commit-tree", "-m",
			  pool_format("Save the files of %.12s", substitute->original), "-m",
			  "Its history is incomplete, fails git's checks, or has unfiltered files.",
			  tree));
	if (substitute->parent)
		strings_extend(&words, ARGUMENTS("-p", substitute->parent));
	if (substitute->merged)
		strings_extend(&words, ARGUMENTS("-p", substitute->merged));

	const char *date = pool_format("DATE=@%llu +0000", (unsigned long long)seconds);

	return confined_ask(
		offline_git(words.items, ARGUMENTS(pool_format("GIT_AUTHOR_%s", date),
						   pool_format("GIT_COMMITTER_%s", date))));
}

static struct program on_index(const char *const *arguments)
{
	return offline_git(arguments, ARGUMENTS("GIT_INDEX_FILE=" INDEX));
}

/* The parent's files with those changes. git passes over a path that no checkout may have. */
static const char *commit_changes(const struct substitute *substitute, strings entries)
{
	const char *start = substitute->parent ? substitute->parent : "--empty";
	struct program update = on_index(ARGUMENTS("update-index", "-z", "--index-info"));
	struct error ignored;
	const char *tree;

	unlink(INDEX);
	program_feed(&update, entries);
	if (confined_run(on_index(ARGUMENTS("read-tree", start)), NULL, &ignored) < 0 ||
	    confined_run(update, NULL, &ignored) < 0 ||
	    confined_run(on_index(ARGUMENTS("write-tree", "--missing-ok")), &tree, &ignored) < 0)
		return NULL;
	return commit_tree(substitute, tree);
}

static void take_changes(struct trial *trial, struct substitute *substitute, strings *taken,
			 const char *const *entries, size_t count)
{
	strings wanted = { 0 };
	bool may_try = trial_may_go_on(trial);

	strings_extend(&wanted, taken->items);
	for (size_t i = 0; may_try && i < count; i++)
		APPEND(wanted, entries[i]);

	const char *commit = may_try ? commit_changes(substitute, wanted) : NULL;

	if (passes(trial, commit)) {
		substitute->commit = commit;
		*taken = wanted;
	} else if (may_try && count > 1) {
		take_changes(trial, substitute, taken, entries, count / 2);
		take_changes(trial, substitute, taken, entries + count / 2, count - count / 2);
	}
}

static int list_changes(const char *from, const struct substitute *substitute, change_list *changes)
{
	return confined_diff(OFFLINE_GIT("diff-tree", "-r", "-z", from, substitute->original),
			     changes, &(struct error){ 0 });
}

void substitute_make(struct trial *trial, struct substitute *substitute)
{
	substitute->parent = find_parent(trial, substitute);
	substitute->commit =
		commit_tree(substitute, pool_format("%s^{tree}", substitute->original));
	if (passes(trial, substitute->commit))
		return;

	const char *start = substitute->parent ? substitute->parent
					       : changes_empty_tree(&trial->worktree->source);
	strings taken = { 0 };
	strings hopeful = { 0 };
	change_list all = { 0 };
	change_list left = { 0 };

	substitute->commit = NULL;
	list_changes(start, substitute, &all);
	/* Those that are known to fail cost no tries. */
	FOR_EACH (change, all)
		if (!strings_contain(trial->unfiltered.blobs, change->object))
			APPEND(hopeful, change->after);
	if (hopeful.count)
		take_changes(trial, substitute, &taken, hopeful.items, hopeful.count);
	/* By looking: it may have been only the form of a tree that git disliked. */
	if (list_changes(substitute->commit ? substitute->commit : start, substitute, &left) < 0)
		APPEND(substitute->left_out, "");
	FOR_EACH (change, left)
		APPEND(substitute->left_out, change->path);
}
