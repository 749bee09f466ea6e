#include "worktree/host/uncommitted.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "worktree/host/changes.h"
#include "worktree/lists.h"

#include <ctype.h>
#include <sys/stat.h>

static int list(const struct replay *replay, const char *const *arguments, strings *items,
		struct error *err)
{
	return repository_list(replay_git(replay, arguments), '\0', items, err);
}

/* git has no way to compare an assume-unchanged file without writing the index. */
static int is_edited(const struct replay *replay, const char *name, const char *object,
		     struct error *err)
{
	const char *path = path_join(replay->repository.top, name);
	mode_t mode = file_mode(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW);
	const char *link = read_link(AT_FDCWD, path);
	struct program_result result;

	if (!mode)
		return 0;
	if (!link && !S_ISREG(mode))
		return 1;

	struct program git = replay_git(replay, link ? ARGUMENTS("hash-object", "--stdin")
						     : ARGUMENTS("hash-object", "--", name));

	TRY(program_run(program_given(git, link), &result, err));
	return !text_equal(text_trim(result.output), object);
}

static int find_assumed_unchanged(const struct replay *replay, strings *edits, struct error *err)
{
	enum { TAG, MODE, OBJECT, STAGE };
	strings entries = { 0 };

	TRY(list(replay, ARGUMENTS("ls-files", "-z", "-v", "--stage"), &entries, err));
	FOR_EACH (entry, entries) {
		const char *tab = strchr(*entry, '\t');

		if (!tab || !islower((unsigned char)**entry))
			continue;

		strings fields = text_split(*entry, (size_t)(tab - *entry), ' ');

		if (fields.count <= STAGE || text_equal(fields.items[MODE], "160000"))
			continue;

		int edited = is_edited(replay, tab + 1, fields.items[OBJECT], err);

		TRY(edited);
		if (edited)
			APPEND(*edits, tab + 1);
	}
	return 0;
}

int uncommitted_find(const struct replay *replay, const char *head, strings changed,
		     struct uncommitted *found, struct error *err)
{
	strings modified = { 0 };

	*found = (struct uncommitted){ 0 };
	TRY(list(replay,
		 ARGUMENTS("diff-index", "--cached", "--name-only", "--ignore-submodules=none",
			   "-z", head ? head : changes_empty_tree(&replay->repository), "--"),
		 &found->staged, err));
	TRY(list(replay, ARGUMENTS("ls-files", "-z", "--modified"), &modified, err));
	found->overwritten = list_among(modified, changed);
	return find_assumed_unchanged(replay, &found->assumed_unchanged, err);
}

int uncommitted_refuse(const struct repository *source, const struct uncommitted *found,
		       struct error *err)
{
	if (found->staged.count)
		return fail(err, "%s has staged changes; commit, stash or unstage them first",
			    path_join(source->top, found->staged.items[0]));
	if (found->overwritten.count)
		return fail(err,
			    "the changes to %s would be overwritten; commit or stash them first",
			    path_join(source->top, found->overwritten.items[0]));
	if (found->assumed_unchanged.count)
		return fail(err,
			    "a merge could lose the edits to %s; run 'git update-index "
			    "--no-assume-unchanged' on it first",
			    path_join(source->top, found->assumed_unchanged.items[0]));
	return 0;
}
