#include "worktree/changes.h"

#include "core/cleanup.h"
#include "core/clock.h"
#include "core/files.h"
#include "core/flagged.h"
#include "core/path.h"
#include "core/text.h"

#include <limits.h>
#include <sys/mman.h>
#include <sys/resource.h>

/* A few trees that name each other many times over can stand for billions of paths. */
#define LISTING_WAIT MINUTES(1)
#define INCLUDE_KEYS "^include(if\\..*)?\\.path$"
#define SIGNER_KEYS "^gpg\\.((.*\\.)?program|ssh\\.defaultkeycommand)$"

enum { LINKS_MOST = 40 };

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

static void add_if_inside(strings tops, const char *path, strings *inside)
{
	FOR_EACH (top, tops) {
		const char *rest = path_below(path, *top);

		if (rest)
			APPEND(*inside, rest[0] ? rest + 1 : "*");
	}
}

/* Each link on the way to `path`, and where it ends: a task can make what is missing there. */
static void add_steps(strings tops, const char *path, const char *folder, strings *inside)
{
	char link[PATH_MAX];

	for (int links = 0; *path && links <= LINKS_MOST;) {
		size_t length = strcspn(path, "/");
		const char *step = length ? path_tidy(pool_slice(path, length), folder) : "/";
		ssize_t size = readlink(step, link, sizeof link);

		path += length + strspn(path + length, "/");
		if (size < 0) {
			folder = step;
			continue;
		}
		add_if_inside(tops, step, inside);
		path = pool_format("%.*s/%s", (int)size, link, path);
		links++;
	}
	if (!*path)
		add_if_inside(tops, folder, inside);
}

/* Each setting is two items: where it is from, and "KEY\nVALUE". Overridden ones are there too. */
static int list_settings(const struct repository *source, const char *keys, strings *items,
			 struct error *err)
{
	struct program git = repository_git(
		source,
		ARGUMENTS("config", "-z", "--show-origin", "--type=path", "--get-regexp", keys),
		NULL);

	return repository_list(&git, '\0', items, err);
}

static void add_hooks(strings tops, const char *spelled, strings *inside)
{
	FOR_EACH (top, tops) {
		const char *folder = spelled[0] == '/' ? spelled : path_join(*top, spelled);
		strings names = { 0 };

		add_steps(tops, folder, "/", inside);
		list_folder(AT_FDCWD, path_join(folder, "."), &names);
		FOR_EACH (name, names)
			add_steps(tops, path_join(folder, *name), "/", inside);
	}
}

static void add_command(strings tops, const char *command, strings *inside)
{
	char *unquoted = pool_copy(command);

	for (char *quote = unquoted; (quote = strpbrk(quote, "'\""));)
		*quote = ' ';

	strings words = text_words(unquoted);

	FOR_EACH (word, words)
		add_steps(tops, *word, tops.items[0], inside);
}

/* What git on the host runs or reads in the checkout: hooks, signers and included settings. */
static int find_configured(const struct repository *source, strings *inside, struct error *err)
{
	strings tops = repository_tops(source);
	strings items = { 0 };

	TRY(list_settings(source, "^core\\.hookspath$|" INCLUDE_KEYS "|" SIGNER_KEYS, &items, err));
	add_hooks(tops, path_join(source->common_dir, "hooks"), inside);
	for (size_t i = 0; i + 1 < items.count; i += 2) {
		const char *file = text_after(items.items[i], "file:");
		const char *setting = items.items[i + 1];
		const char *value = strchr(setting, '\n');

		if (!value || !*++value)
			continue;
		if (text_after(setting, "core."))
			add_hooks(tops, value, inside);
		else if (text_after(setting, "gpg.ssh.defaultkeycommand\n"))
			add_command(tops, value, inside);
		else if (text_after(setting, "include") && file && value[0] != '/')
			add_steps(tops, path_join(path_parent(file), value), source->git_dir,
				  inside);
		else if (strchr(value, '/'))
			add_steps(tops, value, source->top, inside);
	}
	return 0;
}

/* Into a file that cannot grow, so that git is stopped and not only left unread. */
static int list_at_most(struct program *git, size_t most, strings *paths, struct error *err)
{
	autoclose int file = memfd_create("listing", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	struct rlimit limit;
	size_t size;

	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < most)
		most = limit.rlim_cur;
	if (file < 0 || ftruncate(file, (off_t)most) < 0 ||
	    fcntl(file, F_ADD_SEALS, F_SEAL_GROW) < 0)
		return fail_errno(err, "cannot make a file in memory");
	git->output_fd = file;
	git->time_limit = LISTING_WAIT;

	int listed = program_run(git, NULL, err);
	off_t end = lseek(file, 0, SEEK_CUR);

	if (listed < 0 && (size_t)end + KIB(64) > most)
		return fail(err, "the names of the changed files take over %zu MiB", most / MIB(1));
	TRY(listed);

	const char *text = ftruncate(file, end) < 0 || lseek(file, 0, SEEK_SET) < 0
				   ? NULL
				   : read_rest(file, most, &size);

	if (!text)
		return fail_errno(err, "cannot read the answer of git");
	strings_extend(paths, text_split(text, size, '\0').items);
	return 0;
}

int changes_find(const struct repository *source, strings bases, const char *commit, size_t most,
		 struct changes *changes, struct error *err)
{
	strings configured = { 0 };

	*changes = (struct changes){ 0 };
	FOR_EACH (base, bases) {
		struct program git = changes_git(
			source, ARGUMENTS("--name-only", "--no-renames", "-z"), *base, commit);

		TRY(list_at_most(&git, most, &changes->paths, err));
	}
	strings_sort_unique(&changes->paths);
	if (changes->paths.count)
		TRY(find_configured(source, &configured, err));
	strings_sort_unique(&configured);
	FOR_EACH (path, changes->paths) {
		enum flag flag = flag_of(*path, configured);

		if (flag != FLAG_NONE)
			APPEND(changes->flagged, pool_format("%s%s", text_shell_word(*path),
							     flag == FLAG_CI ? " (CI)" : ""));
	}
	return 0;
}
