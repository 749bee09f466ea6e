#include "worktree/host/changes.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "worktree/in_place/configured.h"

#include <sys/mman.h>
#include <sys/resource.h>

/* A few trees that name each other many times over can stand for billions of paths. */
#define LISTING_WAIT MINUTES(1)
#define ENTRIES_MOST MIB(256)

const char *changes_empty_tree(const struct repository *source)
{
	return text_equal(source->object_format, "sha256")
		       ? "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321"
		       : "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
}

int changes_bases(const struct repository *source, const char *commit, strings others,
		  strings *bases, struct error *err)
{
	strings words = CONCAT(ARGUMENTS("merge-base", "--all", commit), others.items);

	*bases = (strings){ 0 };
	if (others.count)
		TRY(repository_lines(source, words.items, bases, err));
	if (!bases->count)
		APPEND(*bases, changes_empty_tree(source));
	return 0;
}

struct program changes_git(const struct repository *source, const char *const *format,
			   const char *base, const char *commit)
{
	strings words = CONCAT(ARGUMENTS("diff-tree", "-r", "--text", "--no-textconv",
					 "--no-ext-diff", "--ignore-submodules=none"),
			       format, ARGUMENTS(base, commit, "--"));

	/* Outside the checkout git takes attributes from the index, so it gets none. */
	return repository_git(source, words.items, ARGUMENTS("GIT_INDEX_FILE="));
}

/* Into a file that cannot grow, so that git is stopped and not only left unread. */
static int list_at_most(struct program git, size_t most, strings *paths, struct error *err)
{
	autoclose int file = memfd_create("listing", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	struct rlimit limit;
	size_t size;

	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < most)
		most = limit.rlim_cur;
	if (file < 0 || ftruncate(file, (off_t)most) < 0 ||
	    fcntl(file, F_ADD_SEALS, F_SEAL_GROW) < 0)
		return fail_errno(err, "cannot make a file in memory");
	git.output_fd = file;
	git.time_limit = LISTING_WAIT;

	int listed = program_run(git, NULL, err);
	off_t end = lseek(file, 0, SEEK_CUR);

	if (listed < 0 && (size_t)end + KIB(64) > most)
		return fail(err, "the names of the changed files take over %zu MiB", most / MIB(1));
	TRY(listed);

	const char *text = ftruncate(file, end) < 0 ? NULL : read_whole(file, most, &size);

	if (!text)
		return fail_errno(err, "cannot read the answer of git");
	strings_extend(paths, text_split(text, size, '\0').items);
	return 0;
}

int changes_find(const struct repository *source, strings bases, const char *commit, size_t most,
		 struct flag_rules rules, struct changes *changes, struct error *err)
{
	*changes = (struct changes){ 0 };
	FOR_EACH (base, bases)
		TRY(list_at_most(changes_git(source, ARGUMENTS("--name-only", "--no-renames", "-z"),
					     *base, commit),
				 most, &changes->paths, err));
	strings_sort_unique(&changes->paths);
	UNSHARE(rules.added);
	if (changes->paths.count)
		TRY(configured_find(source, NULL, &rules.added, err));
	strings_sort_unique(&rules.added);
	FOR_EACH (path, changes->paths) {
		enum flag flag = flag_of(*path, rules);

		if (flag != FLAG_NONE)
			APPEND(changes->flagged, pool_format("%s%s", text_shell_word(*path),
							     flag == FLAG_CI ? " (CI)" : ""));
	}
	return 0;
}

int changes_as_entries(const struct repository *source, const char *from, const char *to,
		       strings *entries, struct error *err)
{
	enum { OLD_MODE, MODE, OLD_OBJECT, OBJECT, FIELDS };
	strings items = { 0 };

	from = from ? from : changes_empty_tree(source);
	to = to ? to : changes_empty_tree(source);
	if (text_equal(from, to))
		return 0;
	TRY(list_at_most(changes_git(source, ARGUMENTS("--raw", "--no-renames", "-z"), from, to),
			 ENTRIES_MOST, &items, err));
	for (size_t i = 0; i + 1 < items.count; i += 2) {
		strings fields = text_words(items.items[i]);

		if (fields.count < FIELDS)
			return fail(err, "cannot understand git's list of changes");
		APPEND(*entries, pool_format("%s %s\t%s", fields.items[MODE], fields.items[OBJECT],
					     items.items[i + 1]));
	}
	return 0;
}
