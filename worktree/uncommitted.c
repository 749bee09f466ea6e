#include "worktree/uncommitted.h"

#include "core/path.h"
#include "core/text.h"
#include "worktree/changes.h"
#include "worktree/drivers.h"

#include <ctype.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static int list(const struct repository *source, const char *const *arguments, strings *items,
		struct error *err)
{
	struct program git;

	TRY(git_without_drivers(source, arguments, &git, err));
	return repository_list(&git, '\0', items, err);
}

/* git has no way to compare an assume-unchanged file without writing the index. */
static int is_edited(const struct repository *source, const char *name, const char *object,
		     struct error *err)
{
	const char *path = path_join(source->top, name);
	struct program_result result;
	char link[PATH_MAX];
	struct program git;
	struct stat about;

	if (lstat(path, &about) < 0)
		return 0;

	ssize_t length = readlink(path, link, sizeof link);

	if (length < 0 && !S_ISREG(about.st_mode))
		return 1;
	TRY(git_without_drivers(source,
				length < 0 ? ARGUMENTS("hash-object", "--", name)
					   : ARGUMENTS("hash-object", "--stdin"),
				&git, err));
	git.input = link;
	git.input_size = length < 0 ? 0 : (size_t)length;
	TRY(program_run(&git, &result, err));
	return !text_equal(text_trim(result.output), object);
}

static int check_assumed_unchanged(const struct repository *source, struct error *err)
{
	enum { TAG, MODE, OBJECT, STAGE };
	strings entries = { 0 };

	TRY(list(source, ARGUMENTS("ls-files", "-z", "-v", "--stage"), &entries, err));
	FOR_EACH (entry, entries) {
		const char *tab = strchr(*entry, '\t');

		if (!tab || !islower((unsigned char)**entry))
			continue;

		strings fields = text_split(*entry, (size_t)(tab - *entry), ' ');

		if (fields.count <= STAGE || text_equal(fields.items[MODE], "160000"))
			continue;

		int edited = is_edited(source, tab + 1, fields.items[OBJECT], err);

		TRY(edited);
		if (edited)
			return fail(err,
				    "a merge could lose the edits to %s; run 'git update-index "
				    "--no-assume-unchanged' on it first",
				    path_join(source->top, tab + 1));
	}
	return 0;
}

int uncommitted_check(const struct repository *source, const char *head, strings changed,
		      struct error *err)
{
	strings staged = { 0 };
	strings modified = { 0 };

	TRY(list(source,
		 ARGUMENTS("diff-index", "--cached", "--name-only", "--ignore-submodules=none",
			   "-z", head ? head : changes_empty_tree(source), "--"),
		 &staged, err));
	if (staged.count)
		return fail(err, "%s has staged changes; commit, stash or unstage them first",
			    path_join(source->top, staged.items[0]));
	TRY(list(source, ARGUMENTS("ls-files", "-z", "--modified"), &modified, err));
	FOR_EACH (path, modified)
		if (strings_contain(changed, *path))
			return fail(err,
				    "the changes to %s would be overwritten; commit or stash them "
				    "first",
				    path_join(source->top, *path));
	return check_assumed_unchanged(source, err);
}
