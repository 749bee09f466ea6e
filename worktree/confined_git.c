#include "worktree/confined_git.h"

#include "core/text.h"
#include "worktree/confined.h"
#include "worktree/hooks.h"

#include <stdlib.h>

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
				 .directory = INNER_WORK,
				 .search_path = getenv("PATH"),
				 .is_confined = true };
}

static bool met_full_disk;

void confined_git_heed(const char *complaint)
{
	if (strstr(complaint, strerror(ENOSPC)) || strstr(complaint, strerror(EDQUOT)) ||
	    strstr(complaint, "Out of diskspace"))
		met_full_disk = true;
}

int confined_git_check_room(struct error *err)
{
	return met_full_disk ? fail(err, "the state folder's disk is full") : 0;
}

static int run(const char *const *arguments, struct program_result *result, struct error *err)
{
	struct program git = confined_git(arguments);

	if (program_run(&git, result, err) == 0)
		return 0;
	confined_git_heed(err->text);
	return -1;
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

int confined_git_changes(const char *from, const char *to, strings *paths, struct error *err)
{
	return confined_git_list(from ? ARGUMENTS("diff-tree", "-r", "-z", "--name-only", from, to)
				      : ARGUMENTS("ls-tree", "-r", "-z", "--name-only", to),
				 '\0', paths, err);
}
