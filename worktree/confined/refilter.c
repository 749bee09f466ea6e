#include "worktree/confined/refilter.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "worktree/confined/git.h"
#include "worktree/conventions.h"
#include "worktree/host/drivers.h"
#include "worktree/host/filter_script.h"
#include "worktree/worktree.h"

#include <sys/stat.h>
#include <unistd.h>

/* For all files together, so that a filter that hangs cannot keep the rest from being saved. */
#define FILTERS_WAIT MINUTES(15)

static const char *filter_of(const char *path)
{
	strings answer = confined_items(GIT("check-attr", "-z", "filter", "--", path), '\0');

	return answer.count == 3 ? answer.items[2] : NULL;
}

/* The lent filters whose `setting` matches the expression `value`, in the order of their numbers.
 */
static strings list_lent(const char *setting, const char *value)
{
	const char *file = INNER_ORIGIN "/" LENT_FILTERS;
	struct program git = GIT("config", "-z", "--name-only", "--file", file, "--get-regexp",
				 pool_format("\\.%s$", setting), value);
	strings keys = access(file, F_OK) == 0 ? confined_items(git, '\0') : (strings){ 0 };

	FOR_EACH (key, keys)
		*key = pool_slice(*key + strlen("filter."),
				  strlen(*key) - strlen("filter..") - strlen(setting));
	return keys;
}

strings refilter_list_smudging(void)
{
	return list_lent("smudge", "!^cat$");
}

/* The folder of notes of that file's filter; NULL if that is not lent. */
static const char *notes_for(const char *path)
{
	static strings names;

	names = names.count ? names : list_lent("required", "true");

	const char *filter = names.count ? filter_of(path) : NULL;

	FOR_EACH (name, names)
		if (filter && text_equal(*name, filter))
			return pool_format(INNER_GIT "/" FILTER_NOTES "/%td", name - names.items);
	return NULL;
}

static bool is_regular(const char *path)
{
	return S_ISREG(
		file_mode(AT_FDCWD, path_join(confined_folder(), path), AT_SYMLINK_NOFOLLOW));
}

const char *refilter_file(const char *path)
{
	static int64_t deadline;
	struct program git = GIT("-c", JOB_FILTERS, "hash-object", "-w", "--", path);
	struct program_result result;

	deadline = deadline ? deadline : clock_now() + FILTERS_WAIT;
	git.time_limit = deadline - clock_now();
	if (git.time_limit <= 0 || program_run(git, &result, IGNORED) < 0)
		return NULL;
	return text_trim(result.output);
}

/*
 * The blob to commit for a filtered `path` that a tree has as `blob`. NULL if the filter is
 * withheld or fails, or `blob` is a staged version that did not go through it.
 */
static const char *refilter(const char *path, const char *blob)
{
	const char *notes = notes_for(path);

	if (!notes)
		return NULL;

	bool is_file = is_regular(path);
	const char *as_it_is = is_file ? confined_ask(GIT("hash-object", "--", path)) : NULL;

	if (as_it_is && text_equal(as_it_is, blob))
		return refilter_file(path);
	/* So the task's git has staged it. */
	if (access(pool_format("%s/cleaned-%s", notes, blob), F_OK) == 0)
		return blob;

	const char *cleaned = is_file ? refilter_file(path) : NULL;

	return cleaned && text_equal(cleaned, blob) ? blob : NULL;
}

/* Each as "BLOB\tPATH". */
static int list_blobs(const char *tree, strings *blobs, strings *paths, struct error *err)
{
	TRY(confined_list(GIT("ls-tree", "-r", "-z", tree), '\0', blobs, err));
	FOR_EACH (entry, *blobs) {
		const char *blob = text_after(*entry + strlen("100644"), " blob ");

		if (blob && text_after(*entry, "100"))
			APPEND(*paths, entry_path(*entry));
		*entry = blob ? blob : "";
	}
	strings_sort_unique(blobs);
	return 0;
}

int refilter_list_stripped(const char *tree, strings *stripped, struct error *err)
{
	enum { BATCH = 200 };
	strings one_way = list_lent("smudge", "^cat$");
	strings blobs = { 0 };
	strings paths = { 0 };

	if (!one_way.count)
		return 0;
	TRY(list_blobs(tree, &blobs, &paths, err));
	TRY(drivers_select(confined_git(DRIVERS_QUESTION), one_way, &paths, err));
	for (size_t next = 0; next < paths.count;) {
		strings files = { 0 };

		for (; next < paths.count && files.count < BATCH; next++)
			if (is_regular(paths.items[next]))
				APPEND(files, paths.items[next]);

		strings words = CONCAT(ARGUMENTS("hash-object", "--"), files.items);
		/* What git cannot tell is kept. */
		strings hashes = confined_items(confined_git(words.items), '\n');

		for (size_t i = 0; i < files.count; i++)
			if (i >= hashes.count ||
			    !strings_contain(
				    blobs, pool_format("%s\t%s", hashes.items[i], files.items[i])))
				APPEND(*stripped, files.items[i]);
	}
	return 0;
}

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

	*filters = text_pieces(names, '\n');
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
