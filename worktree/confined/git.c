#include "worktree/confined/git.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "worktree/git_order.h"
#include "worktree/host/copy.h"
#include "worktree/host/hooks.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

int confined_export(const char *const *variables, struct error *err)
{
	for (; *variables; variables++)
		if (putenv(pool_copy(*variables)) != 0)
			return fail_errno(err, "cannot set git's variables");
	return 0;
}

int confined_set_date(int64_t date, struct error *err)
{
	return confined_export(
		ARGUMENTS(pool_format("GIT_AUTHOR_DATE=@%lld +0000", (long long)date),
			  pool_format("GIT_COMMITTER_DATE=@%lld +0000", (long long)date)),
		err);
}

const char *confined_alternates(const struct worktree *worktree, const char *further)
{
	strings stores = { 0 };

	for (size_t i = 0; i < worktree->stores.count; i++)
		APPEND(stores, worktree_inner_store(worktree, i));
	strings_extend(&stores, ARGUMENTS(further));
	return pool_format("GIT_ALTERNATE_OBJECT_DIRECTORIES=%s", text_join(stores, ":"));
}

const char *confined_folder(void)
{
	return getenv("GIT_WORK_TREE") ?: INNER_WORK;
}

const char *confined_index(void)
{
	return path_join(getenv("GIT_DIR") ?: INNER_GIT, "index");
}

int confined_copy_index(const char *from, const char *to)
{
	const char *draft = pool_format("%s.lock", to);
	autoclose int source = open(from, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct stat about;

	if (source < 0 || fstat(source, &about) < 0 || !S_ISREG(about.st_mode))
		return -1;

	autoclose int copy = open_without_links(AT_FDCWD, draft, O_WRONLY | O_CREAT | O_EXCL, 0644);

	if (copy >= 0 && copy_data(source, copy, about.st_size) == 0 &&
	    futimens(copy, (struct timespec[]){ about.st_atim, about.st_mtim }) == 0)
		return rename(draft, to);
	unlink(draft);
	return -1;
}

struct program confined_git(const char *const *arguments)
{
	/* The settings reach the git that looks into a nested repository too. */
	strings words = CONCAT(ARGUMENTS("git", "--no-replace-objects", "--no-optional-locks", "-c",
					 "core.fsmonitor=", "-c", "core.hooksPath=/dev/null", "-c",
					 "core.commitGraph=false"),
			       hooks_off((strings){ 0 }).items, arguments);

	return (struct program){ .arguments = words.items,
				 .directory = confined_folder(),
				 .search_path = getenv("PATH"),
				 .is_confined = true };
}

struct program offline_git(const char *const *arguments, const char *const *variables)
{
	struct program git = confined_git(arguments);
	strings all = CONCAT(ARGUMENTS("GIT_NO_LAZY_FETCH=1"), variables);

	for (char **variable = environ; *variable; variable++) {
		const char *name = pool_slice(*variable, strcspn(*variable, "=") + 1);
		bool is_replaced = false;

		for (const char *const *own = variables; own && *own; own++)
			is_replaced = is_replaced || text_after(*own, name);
		if (!is_replaced)
			APPEND(all, *variable);
	}
	git.environment = all.items;
	return git;
}

static bool met_full_disk;

void confined_clear_unfinished(void)
{
	FOR_EACH (folder, names_in(AT_FDCWD, INNER_GIT "/objects")) {
		autoclosedir DIR *listing =
			open_listing(AT_FDCWD, path_join(INNER_GIT "/objects", *folder));

		FOR_EACH_ENTRY (entry, listing)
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

int confined_check_room(struct error *err)
{
	return met_full_disk ? fail(err, "the state folder's disk is full") : 0;
}

int confined_execute(struct program git, struct program_result *result, struct error *err)
{
	*result = (struct program_result){ 0 };
	if (program_run(git, result, err) == 0)
		return 0;
	/* 1 is git's "no". */
	if (result->status != 1 && is_disk_full())
		met_full_disk = true;
	return -1;
}

int confined_run(struct program git, const char **output, struct error *err)
{
	struct program_result result;

	TRY(confined_execute(git, &result, err));
	if (output)
		*output = text_trim(result.output);
	return 0;
}

int confined_list(struct program git, char separator, strings *items, struct error *err)
{
	struct program_result result;

	TRY(confined_execute(git, &result, err));
	*items = text_split(result.output, result.output_size, separator);
	return 0;
}

strings confined_items(struct program git, char separator)
{
	strings items = { 0 };

	confined_list(git, separator, &items, IGNORED);
	return items;
}

const char *confined_ask(struct program git)
{
	strings lines = confined_items(git, '\n');

	return lines.count ? lines.items[0] : NULL;
}

int confined_feed(struct program git, strings items, struct error *err)
{
	program_feed(&git, items);
	return items.count ? program_run(git, NULL, err) : 0;
}

static bool leads_out(const char *path)
{
	return path[0] == '/' || text_after(path, "../") || strstr(path, "/../");
}

int confined_begin_index(struct running *listing, struct error *err)
{
	return program_begin(GIT("ls-files", "--stage", "-v", "-z"), listing, err);
}

int confined_finish_index(struct running listing, strings *entries, struct error *err)
{
	struct program_result result;

	TRY(program_finish(listing, &result, err));
	*entries = text_split(result.output, result.output_size, '\0');
	FOR_EACH (entry, *entries)
		if (leads_out(entry_path(*entry)))
			return fail(err, "the index has a path outside the checkout");
	return 0;
}

int confined_list_index(strings *entries, struct error *err)
{
	struct running listing;

	TRY(confined_begin_index(&listing, err));
	return confined_finish_index(listing, entries, err);
}

int confined_stage(strings entries, struct error *err)
{
	return confined_feed(GIT("update-index", "-z", "--index-info"), entries, err);
}

int confined_walk(struct program git, strings input, strings *lines, struct error *err)
{
	return confined_list(git_given(git, input), '\n', lines, err);
}

const char *confined_object(const char *name, const char *type)
{
	return name ? confined_ask(GIT("rev-parse", "--verify", "--quiet", "--end-of-options",
				       pool_format("%s^{%s}", name, type)))
		    : NULL;
}

const char *confined_entry(const char *commit, const char *path)
{
	return commit ? confined_ask(
				GIT("rev-parse", "--verify", pool_format("%s:%s", commit, path)))
		      : NULL;
}

bool confined_is_ancestor(const char *commit, const char *descendant)
{
	return confined_run(GIT("merge-base", "--is-ancestor", commit, descendant), NULL,
			    IGNORED) == 0;
}

/* Each is ":OLD_MODE MODE OLD_OBJECT OBJECT STATUS" and the path. Any other item names a commit. */
int confined_diff(struct program git, change_list *changes, struct error *err)
{
	enum { OLD_MODE, MODE, OLD_OBJECT, OBJECT, STATUS };
	const char *commit = NULL;
	strings items;

	TRY(confined_list(git, '\0', &items, err));
	for (size_t i = 0; i + 1 < items.count; i++) {
		if (items.items[i][0] != ':') {
			commit = items.items[i];
			continue;
		}

		strings words = text_words(items.items[i] + strlen(":"));
		const char *path = items.items[++i];

		if (words.count <= STATUS)
			return fail(err, "git diff-tree gave half an answer");
		APPEND(*changes,
		       (struct change){ .commit = commit,
					.path = path,
					.before = pool_format("%s %s\t%s", words.items[OLD_MODE],
							      words.items[OLD_OBJECT], path),
					.after = pool_format("%s %s\t%s", words.items[MODE],
							     words.items[OBJECT], path),
					.object = words.items[OBJECT],
					.is_regular = text_after(words.items[MODE], "100") });
	}
	return 0;
}

int confined_changes(const char *from, const char *to, strings *paths, struct error *err)
{
	return confined_list(from ? GIT("diff-tree", "-r", "-z", "--name-only", from, to)
				  : GIT("ls-tree", "-r", "-z", "--name-only", to),
			     '\0', paths, err);
}
