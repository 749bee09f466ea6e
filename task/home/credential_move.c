#include "task/home/credential_move.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/remove.h"
#include "policy/plan/credentials.h"
#include "task/home/scratch_view.h"
#include "task/pause.h"
#include "task/process_list.h"
#include "worktree/host/copy.h"

#include <limits.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/stat.h>

enum {
	/* The task stands still for the copy. */
	ENTRIES_MOST = 10000,
	BYTES_MOST = 64 << 20,
	NAMES_MOST = 100, /* of a store that can only move in parts */
	CALM_WAIT = 50,
	CALM_LOOK_MICROSECONDS = 500,
};

struct budget {
	int64_t entries;
	int64_t bytes;
};

static mode_t type_of(int home, const char *path)
{
	autoclose int found = scratch_open(home, path, O_PATH);
	struct stat about;

	return found >= 0 && fstat(found, &about) == 0 ? about.st_mode & S_IFMT : 0;
}

bool credential_is_on_disk(int home, const char *path)
{
	mode_t type = type_of(home, path);

	return type == S_IFREG || type == S_IFDIR;
}

/* Whether a copy elsewhere would be as good. Not of a socket, or of a lock made by a hard link. */
static bool can_be_copied(int parent, const char *name, int depth, struct budget *budget)
{
	autoclose int found = scratch_open(parent, name, O_PATH);
	char text[PATH_MAX + 1] = "";
	strings names = { 0 };
	struct stat about;

	if (found < 0 || fstat(found, &about) < 0 || --budget->entries < 0 ||
	    (budget->bytes -= about.st_size) < 0 || depth >= COPY_DEPTH_MOST)
		return false;
	if (S_ISLNK(about.st_mode))
		return depth && readlinkat(found, "", text, PATH_MAX) > 0 &&
		       (text[0] == '/' || link_stays_inside(text, depth));
	if (!S_ISDIR(about.st_mode))
		return S_ISREG(about.st_mode) && about.st_nlink == 1;
	if (list_folder(found, ".", &names) < 0)
		return false;
	FOR_EACH (entry, names)
		if (!can_be_copied(found, *entry, depth + 1, budget))
			return false;
	return true;
}

static bool is_movable(int home, const char *path)
{
	return can_be_copied(home, path, 0,
			     &(struct budget){ .entries = ENTRIES_MOST, .bytes = BYTES_MOST });
}

static strings find_movable(int home)
{
	strings stores = credential_stores_in_home();
	strings movable = { 0 };

	FOR_EACH (store, stores) {
		if (is_movable(home, *store)) {
			APPEND(movable, *store);
			continue;
		}

		autoclose int folder = scratch_open(home, *store, O_PATH | O_DIRECTORY);
		strings names = { 0 };

		if (folder >= 0)
			list_folder(folder, ".", &names);
		for (size_t i = 0; i < names.count && i < NAMES_MOST; i++)
			if (type_of(folder, names.items[i]) == S_IFDIR &&
			    is_movable(folder, names.items[i]))
				APPEND(movable, pool_format("%s/%s", *store, names.items[i]));
	}
	return movable;
}

/* A tool that has just made a folder may go on to open it as one, and would not take a link. */
static void await_calm(struct process_id init)
{
	int64_t deadline = clock_now() + CALM_WAIT;

	do
		usleep(CALM_LOOK_MICROSECONDS);
	while (process_list_activity_now(init).wants_to_run && clock_now() < deadline);
}

/* The link is made first, so that on a full disk the store stays as it was. */
static void move(const struct credential_places *where, const char *path)
{
	const char *inner = path_join(where->home_path, path);
	const char *name = path_name(inner);
	autoclose int folder = scratch_open(
		where->home, pool_format(".%s", path_below(path_parent(inner), where->home_path)),
		O_PATH | O_DIRECTORY);
	const char *copy = pool_format("%s-%.200s", random_hex(8), name);
	const char *link = pool_format(".%s", copy);
	const struct copy item = {
		.path = inner, .folder = where->memory, .name = copy, .manner = COPY_WHOLE
	};
	struct error ignored;

	if (folder < 0)
		return;
	if (copy_item(folder, name, &item, &ignored) < 0 ||
	    symlinkat(path_join(INNER_CREDENTIALS, copy), folder, link) < 0)
		remove_tree(where->memory, copy);
	else if (remove_tree(folder, name) < 0 || renameat(folder, link, folder, name) < 0)
		unlinkat(folder, link, 0);
}

/* The task goes on when this process ends. */
static int mover_main(const struct credential_places *where)
{
	thread_list threads = { 0 };
	strings unused = { 0 };
	struct error ignored;

	TRY(process_detach((int[]){ where->home, where->memory }, 2));
	if (!find_movable(where->home).count)
		return 0;
	await_calm(where->init);
	TRY(pause_task(where->init.pid, &threads, &ignored));

	/* Again, now that nothing changes. */
	strings movable = find_movable(where->home);

	FOR_EACH (path, movable)
		if (pause_check_holders(threads, path_join(where->home_path, *path), &ignored) == 0)
			APPEND(unused, *path);
	/* Root is nobody inside, and could make no file there. */
	setfsgid(where->task.gid);
	setfsuid(where->task.uid);
	umask(0);
	FOR_EACH (path, unused)
		move(where, *path);
	return 0;
}

void credential_move(const struct credential_places *where)
{
	pid_t mover = fork();

	if (mover == 0)
		_exit(mover_main(where) < 0 ? STATUS_FAILED : 0);
	if (mover > 0)
		process_wait(mover);
}
