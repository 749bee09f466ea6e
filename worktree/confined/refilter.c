#include "worktree/confined/refilter.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "worktree/confined/git.h"
#include "worktree/host/drivers.h"
#include "worktree/host/filter_script.h"
#include "worktree/worktree.h"

#include <sys/stat.h>
#include <unistd.h>

/* For all files together, so that a filter that hangs cannot keep the rest from being saved. */
#define FILTERS_WAIT MINUTES(15)

static const char *filter_of(const char *path)
{
	struct error ignored;
	strings answer;

	return confined_list(GIT("check-attr", "-z", "filter", "--", path), '\0', &answer,
			     &ignored) == 0 &&
			       answer.count == 3
		       ? answer.items[2]
		       : NULL;
}

/* The lent filters whose `setting` matches the expression `value`, in the order of their numbers.
 */
static strings list_lent(const char *setting, const char *value)
{
	struct error ignored;
	strings keys = { 0 };

	if (access(INNER_ORIGIN "/" LENT_FILTERS, F_OK) == 0)
		confined_list(GIT("config", "-z", "--name-only", "--file",
				  INNER_ORIGIN "/" LENT_FILTERS, "--get-regexp",
				  pool_format("\\.%s$", setting), value),
			      '\0', &keys, &ignored);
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
	struct error ignored;

	deadline = deadline ? deadline : clock_now() + FILTERS_WAIT;
	git.time_limit = deadline - clock_now();
	if (git.time_limit <= 0 || program_try(&git, &result, &ignored) < 0)
		return NULL;
	return result.status == 0 ? text_trim(result.output) : NULL;
}

const char *refilter(const char *path, const char *blob)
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
			APPEND(*paths, *entry + strcspn(*entry, "\t") + 1);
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
		strings words = { 0 };
		strings hashes = { 0 };
		struct error ignored;

		for (; next < paths.count && files.count < BATCH; next++)
			if (is_regular(paths.items[next]))
				APPEND(files, paths.items[next]);
		strings_extend(&words, ARGUMENTS("hash-object", "--"));
		strings_extend(&words, files.items);
		/* What git cannot tell is kept. */
		confined_list(confined_git(words.items), '\n', &hashes, &ignored);
		for (size_t i = 0; i < files.count; i++)
			if (i >= hashes.count ||
			    !strings_contain(
				    blobs, pool_format("%s\t%s", hashes.items[i], files.items[i])))
				APPEND(*stripped, files.items[i]);
	}
	return 0;
}
