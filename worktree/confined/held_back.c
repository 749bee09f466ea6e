#include "worktree/confined/held_back.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "worktree/confined/git.h"
#include "worktree/confined/refilter.h"
#include "worktree/conventions.h"
#include "worktree/host/drivers.h"
#include "worktree/host/filter_script.h"

/* The regular files that `to` adds or changes and that need one of `filters`. */
static int list_filtered(const char *from, const char *to, strings filters, change_list *changes,
			 struct error *err)
{
	change_list all = { 0 };
	strings paths = { 0 };

	TRY(confined_diff(GIT("diff-tree", "-r", "-z", "--no-renames", from, to, "--"), &all, err));
	FOR_EACH (change, all)
		if (change->is_regular)
			APPEND(paths, change->path);
	TRY(drivers_select(confined_git(DRIVERS_QUESTION), filters, &paths, err));
	FOR_EACH (change, all)
		if (change->is_regular && strings_contain(paths, change->path))
			APPEND(*changes, *change);
	return 0;
}

static const char *commit_being_merged(const char *file)
{
	char *text = read_file(AT_FDCWD, path_join(INNER_GIT, file), KIB(4), NULL);
	const char *name = text ? pool_slice(text, strspn(text, TEXT_HEX)) : "";

	return confined_object(name[0] ? name : NULL, "commit");
}

/* Blobs that are filtered already, so that a file may be moved, or come with a merge. */
static int list_stored(const char *empty, const char *parent, strings filters, strings *blobs,
		       struct error *err)
{
	const char *const commits[] = { parent, commit_being_merged("MERGE_HEAD"),
					commit_being_merged("CHERRY_PICK_HEAD"),
					commit_being_merged("REBASE_HEAD") };
	change_list files = { 0 };

	for (size_t i = 0; i < COUNT(commits); i++)
		if (commits[i])
			TRY(list_filtered(empty, commits[i], filters, &files, err));
	FOR_EACH (file, files)
		APPEND(*blobs, file->object);
	strings_sort_unique(blobs);
	return 0;
}

static bool is_users_copy(const char *copies, const struct change *change)
{
	return copies && !strchr(change->path, '\n') &&
	       strstr(copies, pool_format("\n%s %s\n", change->object, change->path));
}

int held_back_filters(strings *filters, struct error *err)
{
	const char *path = INNER_ORIGIN "/" WITHHELD_FILTERS;
	const char *names = read_file(AT_FDCWD, path, MIB(64), NULL);

	*filters = names ? text_split(names, strlen(names), '\n') : (strings){ 0 };
	return names || errno == ENOENT ? 0 : fail_errno(err, "cannot read %s", path);
}

int held_back_from(const char **tree, const char *parent, strings *held, struct error *err)
{
	const char *copies = read_file(AT_FDCWD, INNER_ORIGIN "/" COPIED_IN_CLEAR, MIB(64), NULL);
	change_list changes = { 0 };
	strings stored = { 0 };
	strings undone = { 0 };
	const char *empty;
	strings filters;

	TRY(held_back_filters(&filters, err));
	if (!filters.count)
		return 0;
	TRY(confined_run(GIT("hash-object", "-t", "tree", "--stdin"), &empty, err));
	TRY(list_filtered(parent ? parent : empty, *tree, filters, &changes, err));
	if (changes.count)
		TRY(list_stored(empty, parent, filters, &stored, err));
	FOR_EACH (change, changes) {
		if (strings_contain(stored, change->object))
			continue;

		const char *blob = refilter(change->path, change->object);

		if (!blob && !is_users_copy(copies, change))
			APPEND(*held, change->path);
		APPEND(undone, blob ? pool_format("%s %s\t%s", first_word(change->after), blob,
						  change->path)
				    : change->before);
	}
	if (!undone.count)
		return 0;
	TRY(confined_run(GIT("read-tree", *tree), NULL, err));
	TRY(confined_stage(undone, err));
	return confined_run(GIT("write-tree"), tree, err);
}
