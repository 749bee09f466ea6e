#include "worktree/refilter.h"

#include "core/clock.h"
#include "core/files.h"
#include "core/path.h"
#include "core/text.h"
#include "worktree/confined_git.h"
#include "worktree/filter_script.h"
#include "worktree/worktree.h"

#include <sys/stat.h>
#include <unistd.h>

/* For all files together, so that a filter that hangs cannot keep the rest from being saved. */
#define FILTERS_WAIT MINUTES(15)

static const char *filter_of(const char *path)
{
	struct error ignored;
	strings answer;

	return confined_git_list(ARGUMENTS("check-attr", "-z", "filter", "--", path), '\0', &answer,
				 &ignored) == 0 &&
			       answer.count == 3
		       ? answer.items[2]
		       : NULL;
}

/* The folder of that filter's notes; NULL if it is not lent. */
static const char *notes_of(const char *filter)
{
	static strings names;
	struct error ignored;
	const char *key = filter ? pool_format("filter.%s.required", filter) : "";

	if (!names.count)
		confined_git_list(ARGUMENTS("config", "-z", "--name-only", "--file",
					    INNER_ORIGIN "/" LENT_FILTERS, "--get-regexp",
					    "\\.required$"),
				  '\0', &names, &ignored);
	FOR_EACH (name, names)
		if (text_equal(*name, key))
			return pool_format(INNER_GIT "/" FILTER_NOTES "/%td", name - names.items);
	return NULL;
}

const char *refilter_file(const char *path)
{
	static int64_t deadline;
	struct program git =
		confined_git(ARGUMENTS("-c", JOB_FILTERS, "hash-object", "-w", "--", path));
	struct program_result result;
	struct error ignored;

	deadline = deadline ? deadline : clock_now() + FILTERS_WAIT;
	git.time_limit = deadline - clock_now();
	if (git.time_limit <= 0 || program_try(&git, &result, &ignored) < 0)
		return NULL;
	return result.status == 0 ? text_trim(result.output) : NULL;
}

const char *refilter(const char *path, const char *blob)
{
	const char *notes =
		access(INNER_ORIGIN "/" LENT_FILTERS, F_OK) == 0 ? notes_of(filter_of(path)) : NULL;
	struct stat about;

	if (!notes)
		return NULL;

	bool is_file = lstat(path_join(confined_git(NULL).directory, path), &about) == 0 &&
		       S_ISREG(about.st_mode);
	const char *as_it_is =
		is_file ? confined_git_ask(ARGUMENTS("hash-object", "--", path)) : NULL;

	if (as_it_is && text_equal(as_it_is, blob))
		return refilter_file(path);
	/* So the task's git has staged it. */
	if (access(pool_format("%s/cleaned-%s", notes, blob), F_OK) == 0)
		return blob;

	const char *cleaned = is_file ? refilter_file(path) : NULL;

	return cleaned && text_equal(cleaned, blob) ? blob : NULL;
}
