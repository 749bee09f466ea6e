/* What is done on the host for a container's binds, before its launch. */
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/spawn.h"
#include "base/text.h"
#include "cli/docker/docker.h"
#include "common/caller.h"
#include "common/sha256.h"
#include "worktree/host/repository.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/*
 * In the state folder: a link to each plain folder that was mounted for writing. A task could
 * leave a .git there, whose settings git on the host would obey when the same line is run again.
 */
#define PLAIN_FOLDERS "plain-mounts"

static const char *mark_of(const char *state, const char *folder)
{
	return pool_format("%s/" PLAIN_FOLDERS "/%s", state, sha256_of(folder));
}

static void drop_marks_of_gone_folders(const char *marks)
{
	FOR_EACH (name, names_in(AT_FDCWD, marks))
		if (access(path_join(marks, *name), F_OK) < 0 && errno == ENOENT)
			unlink(path_join(marks, *name));
}

static int mark_as_plain(const char *state, const char *folder, struct error *err)
{
	const char *mark = mark_of(state, folder);

	if (access(mark, F_OK) == 0)
		return 0;
	drop_marks_of_gone_folders(path_parent(mark));
	if (make_folders(path_parent(mark), 0700) < 0 ||
	    (symlink(folder, mark) < 0 && errno != EEXIST))
		return fail_errno(err, "cannot make %s", mark);
	return 0;
}

static int is_work(const char *top, const char *folder, struct error *err)
{
	struct repository repository = { .top = top, .owner = caller()->id };
	const char *mark = mark_of(state_location(), top);
	strings files = { 0 };
	struct stat about;

	if (access(mark, F_OK) == 0)
		return fail(err,
			    "%s had no .git when a task could write to it, so that may be the "
			    "task's; if you made it or have read it, run 'rm %s'",
			    top, text_shell_word(mark));
	if (text_equal(top, folder))
		return 1;
	if (caller()->is_root && lstat(path_join(top, ".git"), &about) == 0)
		repository.owner = user_with_uid(about.st_uid);

	struct program git =
		HOST_GIT(&repository, "ls-files", "-z", "--", pool_format(":(literal)%s/", folder));

	git.directory = top;
	TRY(repository_list(git, '\0', &files, err));
	return files.count > 0;
}

static int prepare_folders(const struct bind_plan *plan, struct error *err)
{
	autoclosestate struct state state = { .folder = -1, .tasks = -1 };

	FOR_EACH (folder, plan->missing)
		if (make_folders(*folder, 0755) < 0)
			return fail_errno(err, "cannot make %s, to mount it", *folder);
	if (!plan->plain.count)
		return 0;
	TRY(state_open(&state, err));
	FOR_EACH (folder, plan->plain)
		TRY(mark_as_plain(state.path, path_resolve(*folder) ?: *folder, err));
	return 0;
}

/* From within it there is no need to move, and a cordon.ini of that folder still counts. */
static int enter_checkout(const char *top, struct error *err)
{
	const char *around = caller()->directory ? checkout_around(caller()->directory) : NULL;

	if (around && text_equal(around, top) &&
	    !path_within(caller()->directory, path_join(top, ".git")))
		return 0;
	return caller_move(top) < 0 ? fail_errno(err, "cannot enter %s", top) : 0;
}

int binds_prepare(struct docker_request *request, struct error *err)
{
	struct bind_plan plan;

	say_quietly(request->quiet);
	TRY(binds_plan(request, is_work, &plan, err));
	if (request->dry_run)
		FOR_EACH (folder, plan.missing)
			say("%s would be made and mounted, which the plan does not show", *folder);
	else
		TRY(prepare_folders(&plan, err));
	if (!plan.checkout)
		return 0;
	if (!request->in_place)
		say("%s is mounted as a worktree, and changes come home on a branch; --in-place "
		    "mounts the checkout itself",
		    plan.checkout);
	return enter_checkout(plan.checkout, err);
}
