/*
 * Confined: a clone's own commits without the history that it fetched. That may be incomplete,
 * which the source could not take, or far larger than the source itself.
 */
#include "worktree/confined/packing.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "worktree/confined/git.h"

#include <sys/stat.h>

/* Each takes two processes. With more, the history is left as it is. */
enum { COMMITS_MOST = 2000 };

bool reroot_is_needed(const struct checkout *clone)
{
	const char *packs = path_join(clone->common_dir, "objects/pack");
	size_t bytes = 0;
	struct stat about;

	FOR_EACH (name, names_in(AT_FDCWD, packs)) {
		if (text_ends_with(*name, ".promisor"))
			return true;
		if (lstat(path_join(packs, *name), &about) == 0)
			bytes += (size_t)about.st_size;
	}
	return bytes > MIB(64) || lstat(path_join(clone->common_dir, "shallow"), &about) == 0;
}

/* The lines that name commits come first. Each gets the copy, or is dropped if there is none. */
static const char *with_copies(const char *text, const json_t *copies)
{
	const char *start = "";

	for (;;) {
		const char *line = pool_slice(text, strcspn(text, "\n"));
		const char *parent = text_after(line, "parent ");
		const char *named = parent ? parent : text_after(line, "object ");
		const char *copy = named ? json_get_text(copies, named) : NULL;

		if (!text[strlen(line)] || !(named || text_after(line, "tree ")))
			return pool_format("%s%s", start, text);
		if (copy)
			start = pool_format("%s%.*s%s\n", start, (int)(named - line), line, copy);
		else if (!parent)
			start = pool_format("%s%s\n", start, line);
		text += strlen(line) + 1;
	}
}

/* `parents` is NULL for a commit that is to have none. */
static int copy_object(const char *type, const char *object, const json_t *parents, json_t *copies,
		       struct error *err)
{
	struct program writer = GIT("hash-object", "-t", type, "-w", "--stdin");
	struct program_result result;

	TRY(confined_execute(GIT("cat-file", type, object), &result, err));
	TRY(confined_execute(program_given(writer, with_copies(result.output, parents)), &result,
			     err));
	json_object_set_new(copies, object, json_string(text_trim(result.output)));
	return 0;
}

/* For a fetched commit. One that the source has needs no copy. */
static int copy_root(const char *commit, const char *base, json_t *copies, struct error *err)
{
	if (!base || !confined_is_ancestor(commit, base))
		return copy_object("commit", commit, NULL, copies, err);
	json_object_set_new(copies, commit, json_string(commit));
	return 0;
}

static int copy_tag(const char *tag, const char *base, json_t *copies, struct error *err)
{
	const char *commit = confined_object(tag, "commit");

	if (commit && !json_object_get(copies, commit))
		TRY(copy_root(commit, base, copies, err));
	return copy_object("tag", tag, copies, copies, err);
}

int reroot(struct packing *own, strings fetched, struct error *err)
{
	json_auto_t *copies = json_object();
	strings commits;

	TRY(confined_walk(GIT("rev-list", "--topo-order", "--reverse", "--boundary",
			      "--ignore-missing", "--stdin"),
			  list_excluding(list_values(own->refs), fetched), &commits, err));
	if (commits.count > COMMITS_MOST)
		return 0;
	FOR_EACH (commit, commits)
		if (**commit == '-')
			TRY(copy_root(*commit + 1, own->worktree->base, copies, err));
	FOR_EACH (commit, commits)
		if (**commit != '-')
			TRY(copy_object("commit", *commit, copies, copies, err));
	FOR_EACH_MEMBER (name, object, own->refs) {
		const char *original = pool_copy(json_string_value(object));

		if (!json_object_get(copies, original) && confined_object(original, "tag"))
			TRY(copy_tag(original, own->worktree->base, copies, err));
		if (json_object_get(copies, original))
			json_string_set(object, json_peek_text(copies, original));
	}
	return 0;
}
