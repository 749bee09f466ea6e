#include "worktree/host/carry.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/remove.h"
#include "worktree/host/copy.h"
#include "worktree/host/drivers.h"
#include "worktree/host/private_dir.h"
#include "worktree/host/submodules.h"

#include <sys/stat.h>

/* The fields of an entry of git status --porcelain=v2, and how many come before the path. */
enum { KIND, CHANGES, SUBMODULE, HEAD_MODE, INDEX_MODE, FILE_MODE, HEAD_OBJECT, INDEX_OBJECT };
enum { UNTRACKED_FIELDS = 1, CHANGED_FIELDS = 8, UNMERGED_FIELDS = 10 };

static const char *behind_fields(const char *entry, size_t count)
{
	for (; entry && count; count--) {
		entry = strchr(entry, ' ');
		entry = entry ? entry + 1 : NULL;
	}
	return entry;
}

/* NULL for an entry of another kind. */
static const char *path_of(const char *entry)
{
	if (!strchr("?1u", entry[0]))
		return NULL;
	return behind_fields(entry, entry[0] == '?'   ? UNTRACKED_FIELDS
				    : entry[0] == '1' ? CHANGED_FIELDS
						      : UNMERGED_FIELDS);
}

static void take_entry(const struct worktree *part, const char *entry, strings withheld,
		       struct dirt *dirt)
{
	const char *path = path_of(entry);

	if (!path || strings_contain(dirt->filtered, path) ||
	    path_within_any(path_join(part->source.top, path), withheld))
		return;

	strings fields = text_split(entry, (size_t)(path - entry), ' ');

	dirt->count++;
	if (entry[0] == '1' && fields.items[CHANGES][0] != '.')
		APPEND(dirt->staged, pool_format("%s %s\t%s", fields.items[INDEX_MODE],
						 fields.items[INDEX_OBJECT], path));
	if (text_ends_with(path, "/")) {
		APPEND(dirt->nested, path);
	} else if (entry[0] == '?' || fields.items[SUBMODULE][0] == 'N') {
		APPEND(dirt->removed, path);
		/* After "git rm --cached" it may be ignored, and hold secrets by now. */
		if (entry[0] != '1' || !text_equal(fields.items[FILE_MODE], "000000"))
			APPEND(dirt->copied, path);
	}
}

int carry_list(const struct worktree *part, bool whole, strings withheld, struct dirt *dirt,
	       struct error *err)
{
	strings entries = { 0 };

	*dirt = (struct dirt){ 0 };
	if (part->number ? !submodule_is_checked_out(part) : repository_is_bare(&part->source))
		return 0;

	/* git would look into a submodule with that one's filters on. */
	struct program git = git_knowing_drivers(
		&part->source, part->snapshot.settings,
		ARGUMENTS("--no-optional-locks", "status", "--porcelain=v2", "-z", "--no-renames",
			  "--ignore-submodules=dirty",
			  whole ? "--untracked-files=all" : "--untracked-files=normal", "--"));

	git.interruptible = true;
	TRY(repository_list(git, '\0', &entries, err));
	FOR_EACH (entry, entries)
		if (path_of(*entry))
			APPEND(dirt->filtered, path_of(*entry));
	/* With its filters off, git takes a smudged file for changed, so a count leaves all out. */
	TRY(drivers_select_on_host(&part->source, part->snapshot.settings,
				   whole ? part->snapshot.withheld_filters : filters_all(part),
				   &dirt->filtered, err));
	FOR_EACH (entry, entries)
		take_entry(part, *entry, withheld, dirt);
	if (!whole || !part->snapshot.lent_filters.count)
		return 0;
	dirt->to_filter = dirt->copied;
	return drivers_select_on_host(&part->source, part->snapshot.settings, filters_all(part),
				      &dirt->to_filter, err);
}

static int remove_one(const struct worktree *part, const char *path, struct error *err)
{
	const char *target = path_join(worktree_checkout(part), path);
	autoclose int folder = open_directory(AT_FDCWD, path_parent(target));

	if (folder >= 0 && remove_tree(folder, path_name(target)) < 0)
		return fail_errno(err, "cannot replace %s in the worktree", path);
	return 0;
}

static int copy_one(const struct worktree *part, const char *path, strings withheld,
		    struct timespec *newest, struct error *err)
{
	const char *source = path_join(part->source.top, path);
	autoclose int top = open_directory(AT_FDCWD, worktree_checkout(part));
	autoclose int folder = top < 0 ? -1 : open_parent_beneath(top, path, false);

	if (folder < 0)
		return fail_errno(err, "cannot make the folder for %s in the worktree", path);
	return copy_item(AT_FDCWD, source,
			 &(struct copy){ source, folder, path_name(source), COPY_FILES, withheld,
					 &part->source.owner, .newest = newest },
			 err);
}

/* All removals first, as a file may have become a folder. */
int carry_dirt(const struct worktree *part, const struct dirt *dirt, strings withheld,
	       struct error *err)
{
	strings copied = dirt->copied;

	FOR_EACH (path, dirt->removed)
		TRY(remove_one(part, *path, err));
	strings_sort_unique(&copied);
	FOR_EACH (path, copied)
		TRY(copy_one(part, *path, withheld, NULL, err));
	return 0;
}

/* The rule may be in the user's global settings, or in a .gitignore that is not committed. */
static int keep_ignored(const struct worktree *part, const char *path, struct error *err)
{
	struct program git = git_knowing_drivers(
		&part->source, part->snapshot.settings,
		ARGUMENTS("--no-optional-locks", "--literal-pathspecs", "status", "--porcelain",
			  "-z", "--no-renames", "--ignored=matching", "--untracked-files=all",
			  "--ignore-submodules=all", "--", path));
	strings entries = { 0 };

	TRY(repository_list(git, '\0', &entries, err));
	FOR_EACH (entry, entries)
		if (text_after(*entry, "!! "))
			TRY(private_dir_ignore(part, text_after(*entry, "!! "), err));
	return 0;
}

static int note_copy(const struct worktree *part, const char *path, struct error *err)
{
	autoclose int copy = open_without_links(AT_FDCWD, path_join(worktree_checkout(part), path),
						O_RDONLY | O_NONBLOCK, 0);
	struct program git =
		repository_git_knowing(&part->source, part->snapshot.settings,
				       ARGUMENTS("hash-object", "--no-filters", "--stdin"), NULL);
	struct program_result result;

	/* One that is not noted counts as edited. */
	if (copy < 0 || !S_ISREG(file_mode(copy, "", AT_EMPTY_PATH)) || strchr(path, '\n'))
		return 0;
	git.input_fd = copy;
	TRY(program_run(git, &result, err));
	return private_dir_note_copy(part, path, text_trim(result.output), err);
}

/* The copy is in the clear, and the commit that the task starts from may lack the attribute. */
static int keep_filtered(const struct worktree *part, const char *path, struct error *err)
{
	strings filters = filters_all(part);
	strings files = { 0 };

	if (!filters.count)
		return 0;

	struct program git = git_knowing_drivers(&part->source, part->snapshot.settings,
						 ARGUMENTS("--literal-pathspecs", "ls-files", "-z",
							   "--cached", "--others", "--", path));

	TRY(repository_list(git, '\0', &files, err));
	FOR_EACH (filter, filters) {
		strings filtered = files;

		TRY(drivers_select_on_host(&part->source, part->snapshot.settings,
					   (strings){ .items = filter, .count = 1 }, &filtered,
					   err));
		FOR_EACH (file, filtered) {
			TRY(private_dir_filter(part, *file, *filter, err));
			TRY(note_copy(part, *file, err));
		}
	}
	return 0;
}

int carry_path(const struct worktree *worktree, const char *path, strings withheld,
	       struct timespec *newest, struct error *err)
{
	const struct worktree *owner = worktree_part_with(worktree, path);

	if (!owner || repository_is_bare(&owner->source) ||
	    path_within(path, worktree->source.common_dir) ||
	    strcasestr(pool_format("%s/", path_below(path, worktree->source.top)), "/.git/"))
		return fail(err, "it is no file of the checkout %s; --ro shares any other",
			    worktree->source.top);
	FOR_EACH (submodule, worktree->submodules)
		if (path_within(submodule->source.top, path))
			return fail(
				err,
				"it holds the submodule %s; name what you need beside or in that",
				submodule->place + 1);
	if (path_within_any(path, withheld))
		return fail(err, "it is hidden from tasks; 'cordon why' tells by which rule");

	const char *relative = path_below(path, owner->source.top) + 1;

	TRY(remove_one(owner, relative, err));
	TRY(copy_one(owner, relative, withheld, newest, err));
	TRY(keep_filtered(owner, relative, err));
	return keep_ignored(owner, relative, err);
}
