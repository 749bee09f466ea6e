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
	autoclosestack struct stack top = { 0 };

	if (underlay_open(&part->underlay, part->folder, TASK_WORKTREE, &top) < 0 ||
	    stack_remove(&top, path_join(part->place, path)) < 0)
		return fail_errno(err, "cannot replace %s in the worktree", path);
	return 0;
}

/* In the place of whatever has that path. */
static int copy_one(const struct worktree *part, const struct stack *top, const char *path,
		    strings withheld, struct timespec *newest, struct error *err)
{
	const char *source = path_join(part->source.top, path);
	const char *name = path_name(source);
	autoclosestack struct stack parent = { 0 };

	if (stack_make_parent(top, path_join(part->place, path), &parent) < 0 ||
	    remove_tree(parent.folders[0], name) < 0)
		return fail_errno(err, "cannot make the folder for %s in the worktree", path);
	TRY(copy_item(AT_FDCWD, source,
		      &(struct copy){ source, parent.folders[0], name, COPY_FILES, withheld,
				      &part->source.owner, .newest = newest },
		      err));
	return stack_mask(&parent, name) < 0 ? fail_errno(err, "cannot replace %s", path) : 0;
}

static int open_top(const struct worktree *part, struct stack *top, struct error *err)
{
	if (underlay_open(&part->underlay, part->folder, TASK_WORKTREE, top) < 0)
		return fail_errno(err, "cannot open %s", worktree_checkout(part));
	return 0;
}

/* All removals first, as a file may have become a folder. */
int carry_dirt(const struct worktree *part, const struct dirt *dirt, strings withheld,
	       struct error *err)
{
	autoclosestack struct stack top = { 0 };
	strings copied = dirt->copied;

	FOR_EACH (path, dirt->removed)
		TRY(remove_one(part, *path, err));
	strings_sort_unique(&copied);
	if (copied.count)
		TRY(open_top(part, &top, err));
	FOR_EACH (path, copied)
		TRY(copy_one(part, &top, *path, withheld, NULL, err));
	return 0;
}

/* Relative to the part, for those of the host `paths` that are its own. */
static strings own_paths(const struct worktree *worktree, const struct worktree *part,
			 strings paths)
{
	strings own = { 0 };

	FOR_EACH (path, paths)
		if (worktree_part_with(worktree, *path) == part)
			APPEND(own, path_below(*path, part->source.top) + 1);
	return own;
}

/* That git for each batch of `paths`, which are too many for one command line. */
static int list_for_paths(const struct worktree *part, const char *const *arguments, strings paths,
			  strings *items, struct error *err)
{
	enum { BATCH = 200 };

	for (size_t next = 0; next < paths.count;) {
		strings words = CONCAT(ARGUMENTS("--no-optional-locks", "--literal-pathspecs"),
				       arguments, ARGUMENTS("--"));

		for (size_t end = next + BATCH; next < paths.count && next < end; next++)
			APPEND(words, paths.items[next]);
		TRY(repository_list(
			git_knowing_drivers(&part->source, part->snapshot.settings, words.items),
			'\0', items, err));
	}
	return 0;
}

int carry_list_ignored(const struct worktree *worktree, strings paths, strings *ignored,
		       struct error *err)
{
	FOR_EACH_PART (part, worktree) {
		strings entries = { 0 };

		TRY(list_for_paths(part,
				   ARGUMENTS("status", "--porcelain", "-z", "--no-renames",
					     "--ignored=matching", "--untracked-files=all",
					     "--ignore-submodules=all"),
				   own_paths(worktree, part, paths), &entries, err));
		FOR_EACH (entry, entries)
			if (text_after(*entry, "!! "))
				APPEND(*ignored,
				       path_join(part->source.top, text_after(*entry, "!! ")));
	}
	strings_sort_unique(ignored);
	return 0;
}

bool carry_is_ignored(const char *path, strings ignored)
{
	if (strings_contain(ignored, path))
		return true;
	for (; path[1]; path = path_parent(path))
		if (strings_contain(ignored, pool_format("%s/", path)))
			return true;
	return false;
}

static int note_copy(const struct worktree *part, const char *path, struct error *err)
{
	autoclose int copy = worktree_open_file(part, path, O_RDONLY | O_NONBLOCK);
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
static int keep_filtered(const struct worktree *part, strings paths, struct error *err)
{
	strings filters = filters_all(part);
	strings files = { 0 };

	if (!filters.count)
		return 0;
	TRY(list_for_paths(part, ARGUMENTS("ls-files", "-z", "--cached", "--others"), paths, &files,
			   err));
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

int carry_check(const struct worktree *worktree, const char *path, strings withheld,
		struct error *err)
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
	return 0;
}

int carry_path(const struct worktree *worktree, const char *path, const char *layer,
	       strings withheld, struct timespec *newest, struct error *err)
{
	const struct worktree *owner = worktree_part_with(worktree, path);
	autoclosestack struct stack top = { 0 };

	if (!layer)
		TRY(open_top(owner, &top, err));
	else if (stack_open((strings){ &layer, 1 }, &top) < 0)
		return fail_errno(err, "cannot open %s", layer);
	TRY(copy_one(owner, &top, path_below(path, owner->source.top) + 1, withheld, newest, err));
	/* It takes the place of what any layer beneath has there. */
	if (layer && make_opaque(top.folders[0], path_below(path, worktree->source.top) + 1) < 0)
		return fail_errno(err, "cannot mark the copy in %s", layer);
	return 0;
}

int carry_rules(const struct worktree *worktree, strings paths, strings ignored, struct error *err)
{
	FOR_EACH_PART (part, worktree) {
		TRY(keep_filtered(part, own_paths(worktree, part, paths), err));
		/* The rule may be in the user's global settings, or in an uncommitted .gitignore.
		 */
		FOR_EACH (path, own_paths(worktree, part, ignored))
			TRY(private_dir_ignore(part, *path, err));
	}
	return 0;
}
