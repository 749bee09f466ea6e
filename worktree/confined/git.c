#include "worktree/confined/git.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "worktree/confined/order.h"
#include "worktree/host/hooks.h"

#include <stdlib.h>

int confined_git_set_date(int64_t date, struct error *err)
{
	const char *text = pool_format("@%lld +0000", (long long)date);

	if (setenv("GIT_AUTHOR_DATE", text, 1) < 0 || setenv("GIT_COMMITTER_DATE", text, 1) < 0)
		return fail_errno(err, "cannot set git's variables");
	return 0;
}

const char *confined_git_folder(void)
{
	const char *folder = getenv("GIT_WORK_TREE");

	return folder ? folder : INNER_WORK;
}

const char *confined_git_index(void)
{
	const char *git_dir = getenv("GIT_DIR");

	return path_join(git_dir ? git_dir : INNER_GIT, "index");
}

struct program confined_git(const char *const *arguments)
{
	strings words = { 0 };

	/* The settings reach the git that looks into a nested repository too. */
	strings_extend(&words, ARGUMENTS("git", "--no-replace-objects", "--no-optional-locks", "-c",
					 "core.fsmonitor=", "-c", "core.hooksPath=/dev/null", "-c",
					 "core.commitGraph=false"));
	strings_extend(&words, hooks_off((strings){ 0 }).items);
	strings_extend(&words, arguments);
	return (struct program){ .arguments = words.items,
				 .directory = confined_git_folder(),
				 .search_path = getenv("PATH"),
				 .is_confined = true };
}

static bool met_full_disk;

void confined_git_clear_unfinished(void)
{
	strings folders = { 0 };

	list_folder(AT_FDCWD, INNER_GIT "/objects", &folders);
	FOR_EACH (folder, folders) {
		autoclosedir DIR *listing =
			open_listing(AT_FDCWD, path_join(INNER_GIT "/objects", *folder));
		const struct dirent *entry;

		while (listing && (entry = next_entry(listing)))
			if (text_after(entry->d_name, "tmp_"))
				unlinkat(dirfd(listing), entry->d_name, 0);
	}
}

/* By trying, as a quota or a lack of inodes does not show in the free space. */
static bool is_disk_full(void)
{
	static const char bytes[16 << 10];
	char path[] = INNER_GIT "/objects/tmp_XXXXXX";
	autoclose int fd = mkostemp(path, O_CLOEXEC);
	bool is_full = (fd < 0 || write_all(fd, bytes, sizeof bytes) < 0) &&
		       (errno == ENOSPC || errno == EDQUOT);

	if (fd >= 0)
		unlink(path);
	return is_full;
}

int confined_git_check_room(struct error *err)
{
	return met_full_disk ? fail(err, "the state folder's disk is full") : 0;
}

int confined_git_execute(const struct program *git, struct program_result *result,
			 struct error *err)
{
	*result = (struct program_result){ 0 };
	if (program_run(git, result, err) == 0)
		return 0;
	/* 1 is git's "no". */
	if (result->status != 1 && is_disk_full())
		met_full_disk = true;
	return -1;
}

static int run(const char *const *arguments, struct program_result *result, struct error *err)
{
	struct program git = confined_git(arguments);

	return confined_git_execute(&git, result, err);
}

int confined_git_run(const char *const *arguments, const char **output, struct error *err)
{
	struct program_result result;

	TRY(run(arguments, &result, err));
	if (output)
		*output = text_trim(result.output);
	return 0;
}

int confined_git_list(const char *const *arguments, char separator, strings *items,
		      struct error *err)
{
	struct program_result result;

	TRY(run(arguments, &result, err));
	*items = text_split(result.output, result.output_size, separator);
	return 0;
}

const char *confined_git_ask(const char *const *arguments)
{
	struct error ignored;
	strings lines;

	return confined_git_list(arguments, '\n', &lines, &ignored) == 0 && lines.count
		       ? lines.items[0]
		       : NULL;
}

int confined_git_feed(const char *const *arguments, strings items, struct error *err)
{
	struct program git = confined_git(arguments);

	program_feed(&git, items);
	return items.count ? program_run(&git, NULL, err) : 0;
}

int confined_git_walk(const char *const *arguments, strings revisions, strings *lines,
		      struct error *err)
{
	struct program git = confined_git(arguments);
	struct program_result result;

	git.input = pool_format("%s\n", text_join(revisions, "\n"));
	git.input_size = strlen(git.input);
	TRY(confined_git_execute(&git, &result, err));
	*lines = text_split(result.output, result.output_size, '\n');
	return 0;
}

const char *confined_git_object(const char *name, const char *type)
{
	return name ? confined_git_ask(ARGUMENTS("rev-parse", "--verify", "--quiet",
						 "--end-of-options",
						 pool_format("%s^{%s}", name, type)))
		    : NULL;
}

int confined_git_changes(const char *from, const char *to, strings *paths, struct error *err)
{
	return confined_git_list(from ? ARGUMENTS("diff-tree", "-r", "-z", "--name-only", from, to)
				      : ARGUMENTS("ls-tree", "-r", "-z", "--name-only", to),
				 '\0', paths, err);
}

strings confined_git_newest(strings lines)
{
	strings parents = { 0 };
	strings newest = { 0 };

	FOR_EACH (line, lines)
		strings_extend(&parents, text_words(*line + strcspn(*line, " ")).items);
	strings_sort_unique(&parents);
	FOR_EACH (line, lines) {
		const char *commit = pool_slice(*line, strcspn(*line, " "));

		if (!strings_contain(parents, commit))
			APPEND(newest, commit);
	}
	return newest;
}
