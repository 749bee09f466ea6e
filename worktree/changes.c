#include "worktree/changes.h"

#include "core/clock.h"
#include "core/files.h"
#include "core/flagged.h"
#include "core/path.h"
#include "core/text.h"

/* A few trees that name each other many times over can stand for billions of paths. */
#define LISTING_WAIT MINUTES(1)

const char *changes_empty_tree(const struct repository *source)
{
	return text_equal(source->object_format, "sha256")
		       ? "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321"
		       : "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
}

int changes_bases(const struct repository *source, const char *commit, strings others,
		  strings *bases, struct error *err)
{
	strings words = { 0 };

	*bases = (strings){ 0 };
	strings_extend(&words, ARGUMENTS("merge-base", "--all", commit));
	strings_extend(&words, others.items);
	if (others.count) {
		struct program git = repository_git(source, words.items, NULL);

		TRY(repository_list(&git, '\n', bases, err));
	}
	if (!bases->count)
		APPEND(*bases, changes_empty_tree(source));
	return 0;
}

struct program changes_git(const struct repository *source, const char *const *format,
			   const char *base, const char *commit)
{
	strings words = { 0 };

	strings_extend(&words, ARGUMENTS("diff-tree", "-r", "--text", "--no-textconv",
					 "--no-ext-diff", "--ignore-submodules=none"));
	strings_extend(&words, format);
	strings_extend(&words, ARGUMENTS(base, commit, "--"));
	/* Outside the checkout git takes attributes from the index, so it gets none. */
	return repository_git(source, words.items, ARGUMENTS("GIT_INDEX_FILE="));
}

static void add_if_inside(const struct repository *source, const char *path, strings *inside)
{
	const char *rest = path ? path_below(path, source->top) : NULL;

	if (rest)
		APPEND(*inside, rest[0] ? rest + 1 : "*");
}

/* Where in the checkout this repository's hooks are, by core.hooksPath or through links. */
static int find_hooks(const struct repository *source, strings *hooks, struct error *err)
{
	/* All values, as the last one is cordon's own. */
	struct program git = repository_git(
		source, ARGUMENTS("config", "-z", "--type=path", "--get-all", "core.hooksPath"),
		NULL);
	strings folders = { 0 };

	TRY(repository_list(&git, '\0', &folders, err));
	APPEND(folders, path_join(source->common_dir, "hooks"));
	FOR_EACH (spelled, folders) {
		const char *folder = path_tidy(*spelled, source->top);
		strings names = { 0 };

		add_if_inside(source, folder, hooks);
		add_if_inside(source, path_resolve(folder), hooks);
		list_folder(AT_FDCWD, path_join(folder, "."), &names);
		FOR_EACH (name, names)
			add_if_inside(source, path_resolve(path_join(folder, *name)), hooks);
	}
	return 0;
}

int changes_find(const struct repository *source, strings bases, const char *commit,
		 struct changes *changes, struct error *err)
{
	strings hooks = { 0 };

	*changes = (struct changes){ 0 };
	FOR_EACH (base, bases) {
		struct program git = changes_git(
			source, ARGUMENTS("--name-only", "--no-renames", "-z"), *base, commit);

		git.time_limit = LISTING_WAIT;
		TRY(repository_list(&git, '\0', &changes->paths, err));
	}
	strings_sort_unique(&changes->paths);
	if (changes->paths.count)
		TRY(find_hooks(source, &hooks, err));
	FOR_EACH (path, changes->paths) {
		enum flag flag = flag_of(*path, hooks);

		if (flag != FLAG_NONE)
			APPEND(changes->flagged, pool_format("%s%s", text_shell_word(*path),
							     flag == FLAG_CI ? " (CI)" : ""));
	}
	return 0;
}
