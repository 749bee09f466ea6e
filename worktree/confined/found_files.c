#include "worktree/confined/found_files.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "worktree/confined/git.h"
#include "worktree/conventions.h"

#include <unistd.h>

/* git tries each rule on each path, so more files than this are ignored by their folders. */
enum { RULES_MOST = 1000 };

static int write_lines(const char *name, strings lines, struct error *err)
{
	if (create_file(AT_FDCWD, path_join(INNER_GIT, name), text_join(lines, "\n")) < 0)
		return fail_errno(err, "cannot write %s", name);
	return 0;
}

int found_files_restored(const struct git_order *order, strings changed, struct error *err)
{
	strings present = { 0 };

	/* A sparse checkout lacks some. */
	FOR_EACH (path, changed)
		if (file_exists(AT_FDCWD, path_join(INNER_WORK, *path)))
			APPEND(present, text_printable(*path));
	return order->found == FOUND_SETUP ? write_lines(SETUP_RESTORED, present, err) : 0;
}

/* Each names a git directory that the new task lacks. The host links those that it lends anew. */
static int unlink_submodules(struct error *err)
{
	strings entries;

	TRY(confined_list(GIT("ls-files", "--stage", "-z"), '\0', &entries, err));
	FOR_EACH (entry, entries) {
		const char *link = pool_format(INNER_WORK "/%s/.git", entry_path(*entry));

		if (text_after(*entry, "160000 "))
			unlink(link);
	}
	return 0;
}

static int list_untracked(strings *paths, struct error *err)
{
	TRY(confined_list(GIT("ls-files", "--others", "--exclude-standard", "-z"), '\0', paths,
			  err));
	if (paths->count <= RULES_MOST)
		return 0;
	return confined_list(GIT("ls-files", "--others", "--exclude-standard", "--directory",
				 "--no-empty-directory", "-z"),
			     '\0', paths, err);
}

int found_files_settle(const struct git_order *order, struct error *err)
{
	strings untracked;

	TRY(unlink_submodules(err));
	if (order->found == FOUND_WORK)
		return confined_run(GIT("clean", "-ffdq"), NULL, err);
	TRY(list_untracked(&untracked, err));
	return write_lines(SETUP_IGNORE, strings_map(untracked, git_pattern_for), err);
}
