/* Confined: what a task made besides its head. */
#include "common/sha256.h"
#include "worktree/confined/packing.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "worktree/confined/git.h"
#include "worktree/host/refs.h"
#include "worktree/lists.h"

enum { WORD_MOST = 200, WORD_START = 100, FETCHED_MOST = 100 };

void side_refs_keep(struct packing *packing, const char *name, const char *object)
{
	/* git-annex merges any ref of that name into its own branch, unasked. */
	if (text_ends_with(name, "/git-annex"))
		name = pool_format("%s+", name);
	if (json_object_size(packing->refs) >= SIDE_REFS_MOST ||
	    json_object_set_new(packing->refs, text_encode(name), json_string(object)) < 0)
		packing->has_too_many_refs = true;
}

const char *side_refs_word(const char *text)
{
	char *word = pool_zeroed(strlen("%XX") * strlen(text) + 1);
	char *end = word;

	for (const char *at = text; *at; at++) {
		bool is_fine_dot = *at == '.' && at > text && at[1] && at[1] != '.' &&
				   !text_equal(at, ".lock");

		if (is_fine_dot || strchr(TEXT_ALPHANUMERIC "-_+", *at))
			*end++ = *at;
		else
			end = stpcpy(end, pool_format("%%%02X", (unsigned char)*at));
	}
	if (end - word <= WORD_MOST)
		return word;
	return pool_format("%.*s-%.16s", WORD_START, word, sha256_of(text));
}

bool side_refs_is_on_branch(const struct packing *packing, const char *object)
{
	return packing->head &&
	       (same_name(object, packing->parent) || confined_is_ancestor(object, packing->head));
}

/* Whether the manifest tells of that ref in another way. Only the task's own packing has those. */
static bool is_followed(const struct packing *packing, const char *name, const char *object)
{
	const char *first =
		git_kind(packing->worktree)->shares_head ? packing->worktree->head_ref : NULL;
	const char *ref = pool_format("refs/%s", name);

	if (!packing->order)
		return false;
	return same_name(ref, first) || same_name(ref, packing->on) ||
	       (text_equal(name, pool_format("heads/%s", packing->worktree->branch)) &&
		side_refs_is_on_branch(packing, object));
}

/* NULL for a ref that is no work. */
static const char *saved_name(const char *name)
{
	if (matches_any(ARGUMENTS("remotes/*", "prefetch/*", "bisect/*", "rewritten/*"), name, 0))
		return NULL;
	if (matches_any(ARGUMENTS("heads/*", "tags/*", "notes/*"), name, 0))
		return name;
	return path_join("other", name);
}

static int keep_stashes(struct packing *packing, const char *newest, struct error *err)
{
	strings stashes;

	TRY(confined_list(GIT("rev-list", "--walk-reflogs", "refs/stash", "--"), '\n', &stashes,
			  err));
	if (!stashes.count)
		APPEND(stashes, newest);
	FOR_EACH (stash, stashes)
		side_refs_keep(packing, pool_format("stash/%td", stash - stashes.items), *stash);
	return 0;
}

int side_refs_of_repository(struct packing *packing, const char *below, strings known,
			    struct error *err)
{
	strings present;
	side_ref_list spare = { 0 };

	strings_sort_unique(&known);
	TRY(confined_list(GIT("for-each-ref", "--format=%(objectname) %(refname)", below), '\n',
			  &present, err));

	/* A fetch can bring thousands, which must not take the room of the task's own. */
	strings fetched =
		present.count > FETCHED_MOST
			? reflog_fetched_tips(&packing->worktree->source, packing->git_dirs)
			: (strings){ 0 };

	FOR_EACH (line, present) {
		if (strings_contain(known, *line))
			continue;

		const char *object = first_word(*line);
		const char *name = text_after(*line + strlen(object), " refs/");

		if (name && text_equal(name, "stash"))
			TRY(keep_stashes(packing, object, err));
		else if (!name || !saved_name(name) || is_followed(packing, name, object))
			continue;
		else if (strings_contain(fetched, object))
			APPEND(spare,
			       (struct side_ref){ .name = saved_name(name), .object = object });
		else
			side_refs_keep(packing, saved_name(name), object);
	}
	FOR_EACH (ref, spare)
		if (ref - spare.items < FETCHED_MOST &&
		    json_object_size(packing->refs) < SIDE_REFS_MOST / 2)
			side_refs_keep(packing, ref->name, ref->object);
	return 0;
}

/* What a rebase or merge put aside. */
static void keep_autostash(struct packing *packing, const struct checkout *checkout,
			   const char *file, const char *name)
{
	char *text = read_file(AT_FDCWD, path_join(checkout->git_dir, file), KIB(4), NULL);
	const char *commit = text ? text_trim(text) : NULL;

	if (commit && repository_is_object_name(&packing->worktree->source, commit))
		commit = confined_object(commit, "commit");
	else
		commit = checkout->has_reftable && !strchr(file, '/')
				 ? confined_object(file, "commit")
				 : NULL;
	if (commit && !side_refs_is_on_branch(packing, commit))
		side_refs_keep(packing, name, commit);
}

/* Those of `commits` that no ref reaches, and no other of them. */
static int keep_unreached(struct packing *packing, strings commits, struct error *err)
{
	strings reached = CONCAT(ARGUMENTS(packing->worktree->base), ARGUMENTS(packing->head),
				 list_values(packing->refs).items);
	strings lines;

	/* It fails on history that was fetched only in part. Then none is known to be reached. */
	if (confined_walk(GIT("rev-list", "--parents", "--ignore-missing", "--stdin", "--not",
			      "--glob=refs/*"),
			  list_excluding(commits, reached), &lines, err) < 0)
		lines = commits;

	FOR_EACH (commit, list_newest(lines))
		side_refs_keep(packing, pool_format("detached/%.12s", *commit), *commit);
	return 0;
}

int side_refs_of_checkout(struct packing *packing, const struct checkout *checkout,
			  struct error *err)
{
	struct reflog log = reflog_read(checkout, &packing->worktree->source);
	/* A commit of the superproject can name any that a submodule's HEAD was ever on. */
	strings commits =
		checkout->is_main && packing->worktree->source.superproject ? log.all : log.left;

	keep_autostash(packing, checkout, "rebase-merge/autostash", "stash/rebase");
	keep_autostash(packing, checkout, "rebase-apply/autostash", "stash/rebase-apply");
	keep_autostash(packing, checkout, "MERGE_AUTOSTASH", "stash/merge");
	return commits.count ? keep_unreached(packing, commits, err) : 0;
}

int side_refs_find(struct packing *packing, const struct checkout *checkout, struct error *err)
{
	strings before = list_from_file(INNER_ORIGIN "/packed-refs", MIB(512), '\n');

	TRY(side_refs_of_repository(packing, "refs", before, err));
	return side_refs_of_checkout(packing, checkout, err);
}
