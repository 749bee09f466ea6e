#include "worktree/host/makers.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "common/sha256.h"
#include "common/string_list.h"
#include "common/writable.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define MARKS "task-repositories"
#define UNSEARCHED "unsearched"
/* Earlier releases marked each plain folder that they mounted, by its path. */
#define PLAIN_FOLDERS "plain-mounts"

#define ADOPT "if you made it, or have read its settings and hooks, run 'rm %s'"

/* The bounds of the search, at their least: see worktree/in_place/protection_walk.c. */
enum { SEARCHED_DEPTH = 100, SEARCHED_LENGTH = 2048 };

const char *maker_identity(int folder, const char *name, const char *path)
{
	struct statx about;

	if (statx(folder, name, AT_SYMLINK_NOFOLLOW, STATX_INO | STATX_BTIME, &about) < 0)
		return NULL;
	/* A number that has been freed is the next to be given out. */
	if (!(about.stx_mask & STATX_BTIME))
		return pool_format("%llu-%s", (unsigned long long)about.stx_ino, sha256_of(path));
	return pool_format("%llu-%lld.%u", (unsigned long long)about.stx_ino,
			   (long long)about.stx_btime.tv_sec, about.stx_btime.tv_nsec);
}

static const char *line_for(const char *role, const char *path)
{
	return pool_format("%s %s", role, maker_identity(AT_FDCWD, path, path) ?: "");
}

static bool could_have_made(strings lines, const char *git)
{
	const char *top = path_parent(git);

	if (strings_contain(lines, line_for("users", git)))
		return false;
	for (const char *folder = git; folder[1]; folder = path_parent(folder))
		if (strings_contain(lines, line_for("plain", folder)) ||
		    (!(text_equal(folder, top) && text_ends_with(git, "/.git")) &&
		     strings_contain(lines, line_for("checkout", folder))))
			return true;
	return false;
}

static enum maker ask_unsearched(const char *state, const char *git, struct error *err)
{
	const char *folder = path_join(state, UNSEARCHED);
	enum maker maker = MAKER_USER;

	FOR_EACH (run_id, names_in(AT_FDCWD, folder)) {
		const char *path = path_join(folder, *run_id);
		autoclose int file = open(path, O_RDONLY | O_CLOEXEC);

		if (file < 0 ||
		    !could_have_made(strings_sorted(text_lines(read_rest(file, MIB(1), NULL))),
				     git))
			continue;
		/* Whoever made it, that task can write to it, and will have it marked. */
		if (flock(file, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
			error_set(err, STATUS_FAILED, 0,
				  "%s is new, and %s, which is running, may have made it; clone "
				  "outside the folders that a container has",
				  git, *run_id);
			return MAKER_TASK;
		}
		error_set(err, STATUS_FAILED, 0,
			  "%s is new, and %s, which was cut short, may have made it; run 'cordon "
			  "reap', or else remove %s",
			  git, *run_id, path);
		maker = MAKER_UNKNOWN;
	}
	return maker;
}

static enum maker ask_state(const char *state, const char *git, const char *identity,
			    struct error *err)
{
	/* First, as a task's file goes only once its marks are made. */
	enum maker maker = ask_unsearched(state, git, err);
	const char *mark = pool_format("%s/" MARKS "/%s", state, identity);
	const char *old_mark =
		pool_format("%s/" PLAIN_FOLDERS "/%s", state, sha256_of(path_parent(git)));

	if (file_exists(AT_FDCWD, mark)) {
		error_set(err, STATUS_FAILED, 0,
			  "%s came while a task could write there, so cordon runs no git in "
			  "it; " ADOPT,
			  git, text_shell_word(mark));
		return MAKER_TASK;
	}
	if (maker != MAKER_USER || !file_exists(AT_FDCWD, old_mark))
		return maker;
	error_set(err, STATUS_FAILED, 0,
		  "%s had no .git when a task could write to it, so that may be the task's; " ADOPT,
		  path_parent(git), text_shell_word(old_mark));
	return MAKER_UNKNOWN;
}

static bool is_beyond_the_search(const char *git)
{
	return strstr(git, "/node_modules/") || strstr(git, "/site-packages/") ||
	       (text_ends_with(git, "/.git") && strcasestr(git, "/.git/")) ||
	       path_depth(git) > SEARCHED_DEPTH || strlen(git) > SEARCHED_LENGTH;
}

enum maker maker_of(const char *git, struct error *err)
{
	const char *const locations[] = { state_location(), state_default_location() };
	const char *identity = maker_identity(AT_FDCWD, git, git);

	/* The usual one too, so that a command with a state folder of its own knows of the rest. */
	for (size_t i = 0; identity && i < COUNT(locations); i++) {
		const struct state state = { .path = path_resolve(locations[i]) };
		bool is_new = state.path && !(i && text_equal(locations[i], locations[0]));
		enum maker maker =
			is_new ? ask_state(state_whole(&state), git, identity, err) : MAKER_USER;

		if (maker != MAKER_USER)
			return maker;
	}
	if (!is_beyond_the_search(git) || !writable_reason(path_parent(path_parent(git))))
		return MAKER_USER;
	error_set(err, STATUS_FAILED, 0,
		  "a task could have made %s unnoticed, so cordon runs no git in it; clone it "
		  "elsewhere",
		  git);
	return MAKER_UNKNOWN;
}

int maker_check_around(const char *folder, struct error *err)
{
	for (; folder[1]; folder = path_parent(folder)) {
		const char *git = path_join(folder, ".git");

		if (file_exists(AT_FDCWD, path_join(folder, "HEAD")) &&
		    (file_exists(AT_FDCWD, path_join(folder, "refs")) ||
		     file_exists(AT_FDCWD, path_join(folder, "commondir"))) &&
		    maker_of(folder, err) != MAKER_USER)
			return -1;
		if (!file_exists(AT_FDCWD, git))
			continue;
		if (maker_of(git, err) != MAKER_USER)
			return -1;
		/* Else git goes on upwards. */
		if (!S_ISDIR(file_mode(AT_FDCWD, git, 0)) ||
		    file_exists(AT_FDCWD, path_join(git, "HEAD")))
			break;
	}
	return 0;
}

static int open_register(const struct state *state, const char *name)
{
	const char *path = path_join(state_whole(state), name);

	return mkdir(path, 0700) < 0 && errno != EEXIST
		       ? -1
		       : open_without_links(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, 0);
}

int maker_mark(const struct state *state, const char *identity, const char *git)
{
	autoclose int marks = open_register(state, MARKS);

	TRY(marks);
	if (symlinkat(git, marks, identity) < 0)
		return errno == EEXIST ? 0 : -1;
	/* Or a power cut could keep the task's files and lose the mark. */
	return fsync(marks) < 0 && errno != EINVAL ? -1 : 0;
}

int makers_begin(const struct state *state, const char *run_id, struct open_folders folders,
		 struct error *err)
{
	static int held = -1;
	autoclose int all = open_register(state, UNSEARCHED);
	strings lines = { 0 };

	/* The user's come first, so that a part of the file accuses none of them. */
	FOR_EACH (identity, folders.users)
		APPEND(lines, pool_format("users %s", *identity));
	FOR_EACH (folder, folders.plain)
		APPEND(lines, line_for("plain", *folder));
	FOR_EACH (folder, folders.checkouts)
		APPEND(lines, line_for("checkout", *folder));

	const char *text = text_join(lines, "\n");

	close_fd(&held);
	held = all < 0 ? -1 : open_without_links(all, run_id, O_WRONLY | O_CREAT | O_EXCL, 0600);
	if (held < 0 || write_all(held, text, strlen(text)) < 0)
		return fail_errno(err, "cannot write %s/" UNSEARCHED "/%s", state_whole(state),
				  run_id);
	/* Where there are no locks, what is new has an unknown maker. */
	flock(held, LOCK_EX);
	return 0;
}

void makers_end(const struct state *state, const char *run_id)
{
	unlink(pool_format("%s/" UNSEARCHED "/%s", state_whole(state), run_id));
}
