#include "worktree/refs.h"

#include "core/text.h"
#include "worktree/shelter.h"

struct program refs_fed_git(const struct worktree *worktree, const char *const *arguments,
			    strings lines, const char *const *variables)
{
	struct program git = repository_git(&worktree->source, arguments, variables);

	git.input = pool_format("%s\n", text_join(lines, "\n"));
	git.input_size = strlen(git.input);
	git.time_limit = CHECK_WAIT;
	return git;
}

int refs_git(const struct worktree *worktree, const char *const *arguments, strings lines,
	     const char *const *variables, struct error *err)
{
	struct program git = refs_fed_git(worktree, arguments, lines, variables);

	return program_run(&git, NULL, err);
}

static const char *log_message(const struct worktree *worktree)
{
	return pool_format("cordon: %s", worktree->run_id);
}

int refs_update(const struct worktree *worktree, strings updates, struct error *err)
{
	if (!updates.count)
		return 0;

	struct program git = refs_fed_git(
		worktree,
		ARGUMENTS("update-ref", "--no-deref", "-m", log_message(worktree), "--stdin"),
		updates, NULL);

	if (shelter_run(worktree->folder, &git, err) < 0)
		return fail_within(err, "cannot update the refs of %s", worktree->source.top);
	return 0;
}

int refs_switch(const struct worktree *worktree, const char *branch, struct error *err)
{
	struct program git = refs_fed_git(worktree,
					  ARGUMENTS("symbolic-ref", "-m", log_message(worktree),
						    "HEAD", pool_format("refs/heads/%s", branch)),
					  (strings){ 0 }, NULL);

	return shelter_run(worktree->folder, &git, err);
}

static int set_ref(const struct worktree *worktree, const char *verb, const char *ref,
		   const char *commit, struct error *err)
{
	strings update = { 0 };

	APPEND(update, pool_format("%s %s %s", verb, ref, commit));
	return refs_update(worktree, update, err);
}

/* "create" is a compare-and-swap from nothing; "verify" finds an earlier attempt's result. */
int refs_create(const struct worktree *worktree, const char *ref, const char *commit,
		struct error *err)
{
	return set_ref(worktree, "create", ref, commit, err) == 0
		       ? 0
		       : set_ref(worktree, "verify", ref, commit, err);
}

bool refs_is_merged(const struct worktree *worktree, const char *commit)
{
	struct program git = repository_git(&worktree->source,
					    ARGUMENTS("for-each-ref", "--format=%(refname:strip=2)",
						      "--contains", commit, "refs/heads"),
					    NULL);
	strings branches = { 0 };
	struct error ignored;

	if (commit && repository_list(&git, '\n', &branches, &ignored) == 0)
		FOR_EACH (branch, branches)
			if (!text_equal(*branch, worktree->branch))
				return true;
	return false;
}

bool refs_is_checked_out(const struct worktree *worktree, const char *branch)
{
	struct program git = repository_git(&worktree->source,
					    ARGUMENTS("worktree", "list", "--porcelain"), NULL);
	struct program_result result;
	struct error ignored;

	return program_run(&git, &result, &ignored) < 0 ||
	       strstr(result.output, pool_format("\nbranch %s\n", branch));
}

void refs_add_move(const struct worktree *worktree, const char *ref, const char *from,
		   const char *to, struct saved_work *saved, strings *updates)
{
	struct error ignored;

	if (!from || text_made_of(from, "0")) {
		APPEND(*updates, pool_format("create %s %s", ref, to));
		return;
	}
	APPEND(*updates, pool_format("update %s %s %s", ref, to, from));
	if (refs_git(worktree, ARGUMENTS("merge-base", "--is-ancestor", from, to), (strings){ 0 },
		     NULL, &ignored) == 0)
		return;

	const char *keep =
		pool_format("update %s/earlier/%.12s %s", worktree_ref_space(worktree), from, from);

	/* git refuses two commands for one ref. */
	FOR_EACH (update, *updates)
		if (text_equal(*update, keep))
			return;
	APPEND(*updates, keep);
	saved->side_refs++;
}

int refs_move(const struct worktree *worktree, const char *ref, const char *from, const char *to,
	      struct saved_work *saved, struct error *err)
{
	size_t side_refs = saved->side_refs;
	strings updates = { 0 };

	refs_add_move(worktree, ref, from, to, saved, &updates);
	if (refs_update(worktree, updates, err) == 0)
		return 0;
	saved->side_refs = side_refs;
	return set_ref(worktree, "verify", ref, to, err);
}

static const char *tree_and_parents(const struct worktree *worktree, const char *commit)
{
	struct program git = repository_git(&worktree->source,
					    ARGUMENTS("rev-parse", pool_format("%s^{tree}", commit),
						      pool_format("%s^@", commit)),
					    NULL);
	struct program_result result;
	struct error ignored;

	return program_run(&git, &result, &ignored) < 0 ? NULL : result.output;
}

/*
 * A commit of leftovers has the time of the task's end. If a full disk kept that out of the
 * journal, an earlier attempt has put the same commit with another time on the branch.
 */
static bool adopt_twin(const struct worktree *worktree, const char *branch,
		       struct saved_work *saved)
{
	struct error ignored;
	const char *present;

	if (!saved->leftovers ||
	    repository_resolve(&worktree->source, branch, &present, &ignored) < 0)
		return false;

	const char *theirs = tree_and_parents(worktree, present);
	const char *ours = tree_and_parents(worktree, saved->commit);

	if (!theirs || !ours || !text_equal(theirs, ours))
		return false;
	saved->commit = present;
	return true;
}

int refs_place_head(const struct worktree *worktree, struct saved_work *saved, struct error *err)
{
	const char *branch = pool_format("refs/heads/%s", worktree->branch);

	saved->ref = worktree->branch;
	if (refs_create(worktree, branch, saved->commit, err) == 0 ||
	    adopt_twin(worktree, branch, saved))
		return 0;
	/* Under a checkout, its files would look like a change that undoes the task's. */
	if (worktree->previous && !refs_is_checked_out(worktree, branch) &&
	    refs_move(worktree, branch, worktree->previous, saved->commit, saved, err) == 0)
		return 0;
	saved->displaced = true;
	saved->ref = pool_format("%s/head", worktree_ref_space(worktree));
	const char *earlier;

	return repository_resolve(&worktree->source, saved->ref, &earlier, err) == 0
		       ? refs_move(worktree, saved->ref, earlier, saved->commit, saved, err)
		       : refs_create(worktree, saved->ref, saved->commit, err);
}
