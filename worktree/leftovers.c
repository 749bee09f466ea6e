#include "worktree/leftovers.h"

#include "core/cleanup.h"
#include "core/files.h"
#include "core/path.h"
#include "core/text.h"
#include "worktree/confined_git.h"

#include <sys/sendfile.h>
#include <sys/stat.h>

enum { NESTING_MOST = 16 };

/* With its time, by which git tells the entries that it has to check again. */
static int copy_index(const char *copy_path)
{
	autoclose int index = open(INNER_GIT "/index", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct stat about;

	if (index < 0 || fstat(index, &about) < 0 || !S_ISREG(about.st_mode))
		return -1;

	autoclose int copy = open(copy_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	if (copy < 0 || sendfile(copy, index, NULL, (size_t)about.st_size) != about.st_size)
		return -1;
	return futimens(copy, (struct timespec[]){ about.st_atim, about.st_mtim });
}

/* Starts from the task's index, which knows of forced adds, or from `parent` if that is broken. */
static int list_index(const char *parent, strings *entries, struct error *err)
{
	const char *const *listing = ARGUMENTS("ls-files", "--stage", "-z");
	const char *index = path_join(getenv("GIT_DIR"), "index");

	if (copy_index(index) == 0 && confined_git_list(listing, '\0', entries, err) == 0)
		return 0;
	unlink(index);
	TRY(confined_git_run(ARGUMENTS("read-tree", parent ? parent : "--empty"), NULL, err));
	return confined_git_list(listing, '\0', entries, err);
}

static bool has_entries(const char *folder)
{
	autoclosedir DIR *listing = open_listing(AT_FDCWD, folder);

	return listing && next_entry(listing);
}

/* The folders that the index has as links to other repositories, and that are not empty. */
static strings filled_links(strings entries)
{
	strings folders = { 0 };

	FOR_EACH (entry, entries) {
		const char *tab = strchr(*entry, '\t');

		if (tab && text_after(*entry, "160000 ") &&
		    has_entries(path_join(INNER_WORK, tab + 1)))
			APPEND(folders, pool_format("%s/", tab + 1));
	}
	return folders;
}

/*
 * git would record a nested repository as a bare link, and its files would be lost. It does walk
 * into a folder that the index has a file in, so each gets one, which `git add` then finds gone.
 */
static int open_up(const struct worktree *worktree, strings folders, struct error *err)
{
	int digits = text_equal(worktree->source.object_format, "sha256") ? 64 : 40;
	struct program git = confined_git(ARGUMENTS("update-index", "-z", "--index-info"));
	autoclose int input = open_memory_file("", 0);

	FOR_EACH (folder, folders) {
		const char *line = pool_format("100644 %0*d\t%s.cordon-%s", digits, 1, *folder,
					       worktree->run_id);

		if (write_all(input, line, strlen(line) + 1) < 0)
			return fail_errno(err, "cannot list the nested repositories");
	}
	lseek(input, 0, SEEK_SET);
	git.input_fd = input;
	return folders.count ? program_run(&git, NULL, err) : 0;
}

static int open_up_untracked(const struct worktree *worktree, const char **left_behind,
			     struct error *err)
{
	for (int round = 0; round < NESTING_MOST; round++) {
		strings untracked;
		strings nested = { 0 };

		TRY(confined_git_list(ARGUMENTS("ls-files", "--others", "--exclude-standard", "-z"),
				      '\0', &untracked, err));
		FOR_EACH (path, untracked)
			if (text_ends_with(*path, "/"))
				APPEND(nested, *path);
		if (!nested.count)
			return 0;
		TRY(open_up(worktree, nested, err));
	}
	*left_behind = "repositories are nested too deeply";
	return 0;
}

int leftovers_write_tree(const struct worktree *worktree, const char *parent, const char **tree,
			 const char **left_behind, struct error *err)
{
	struct program add = confined_git(ARGUMENTS("add", "--all", "--sparse", "--ignore-errors"));
	struct program_result added;
	strings entries;

	TRY(list_index(parent, &entries, err));

	strings links = filled_links(entries);

	if (links.count && access(INNER_WORK "/.gitmodules", F_OK) == 0)
		*left_behind = pool_format("the contents of the submodule %s", links.items[0]);
	else
		TRY(open_up(worktree, links, err));
	TRY(open_up_untracked(worktree, left_behind, err));
	TRY(program_try(&add, &added, err));
	/* git only warns of a folder that it cannot read. */
	if (added.status != 0 || strstr(added.complaint, "Permission denied") ||
	    strstr(added.complaint, "File name too long"))
		*left_behind = pool_format("files that git could not add (%s)", added.complaint);
	if (has_entries(INNER_GIT "/lfs/objects"))
		*left_behind = "Git LFS objects";
	return confined_git_run(ARGUMENTS("write-tree"), tree, err);
}
