#include "task/home/credential_watch.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/child.h"
#include "common/remove.h"
#include "policy/plan/credentials.h"
#include "task/home/scratch_view.h"
#include "task/pause.h"
#include "worktree/host/copy.h"

#include <signal.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

/*
 * By dnotify, as a user has only 128 inotify descriptors, and closing one takes milliseconds. This
 * signal does nothing if it comes late.
 */
#define NOTICE SIGURG

/* Milliseconds. A burst of 50 looks is made at once, and then one for each LOOK_COST. */
enum { LOOK_COST = 20, BURST = 50 * LOOK_COST, RETRY_LEAST = 20, RETRY_MOST = 10000 };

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

	return file_mode(found, "", AT_EMPTY_PATH) & S_IFMT;
}

/* Whether a file or a folder of the home's own, and no link or mount, has that relative path. */
static bool is_on_disk(int home, const char *path)
{
	mode_t type = type_of(home, path);

	return type == S_IFREG || type == S_IFDIR;
}

/* Whether a copy elsewhere would be as good. Not of a socket, or of a lock made by a hard link. */
static bool can_be_copied(int parent, const char *name, int depth, struct budget *budget)
{
	autoclose int found = scratch_open(parent, name, O_PATH);
	const char *text;
	strings names = { 0 };
	struct stat about;

	if (found < 0 || fstat(found, &about) < 0 || --budget->entries < 0 ||
	    (budget->bytes -= about.st_size) < 0 || depth >= COPY_DEPTH_MOST)
		return false;
	if (S_ISLNK(about.st_mode))
		return depth && (text = read_link(found, "")) &&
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
	strings movable = { 0 };

	FOR_EACH (store, credential_stores_in_home()) {
		if (is_movable(home, *store)) {
			APPEND(movable, *store);
			continue;
		}

		autoclose int folder = scratch_open(home, *store, O_PATH | O_DIRECTORY);
		strings names = names_in(folder, ".");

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

	if (folder < 0)
		return;
	if (copy_item(folder, name, &item, IGNORED) < 0 ||
	    symlinkat(path_join(INNER_CREDENTIALS, copy), folder, link) < 0)
		remove_tree(where->memory, copy);
	else if (remove_tree(folder, name) < 0 || renameat(folder, link, folder, name) < 0)
		unlinkat(folder, link, 0);
}

/*
 * Pauses the task until this process ends, and moves each store that none of its processes is
 * using. Of a folder that is in use, as ~/.gnupg is by its agent, the folders in it are moved.
 */
static int move_unused(const struct credential_places *where, struct error *err)
{
	pid_list threads = { 0 };
	strings unused = { 0 };

	TRY(process_detach((int[]){ where->home, where->memory }, 2));
	if (!find_movable(where->home).count)
		return 0;
	await_calm(where->init);
	TRY(pause_task(where->folder, where->init.pid, &threads, err));

	/* Again, now that nothing changes. */
	FOR_EACH (path, find_movable(where->home))
		if (pause_check_holders(threads, path_join(where->home_path, *path), err) == 0)
			APPEND(unused, *path);
	/* Root is nobody inside, and could make no file there. */
	setfsgid(where->task.gid);
	setfsuid(where->task.uid);
	umask(0);
	FOR_EACH (path, unused)
		move(where, *path);
	return 0;
}

static void list_places(struct credential_watch *watch)
{
	strings folders = { 0 };

	APPEND(folders, ".");
	FOR_EACH (store, credential_stores_in_home()) {
		APPEND(watch->stores, (struct watched_store){ .path = *store });
		for (const char *slash = *store; (slash = strchr(slash, '/')); slash++)
			APPEND(folders, pool_slice(*store, (size_t)(slash - *store)));
	}
	/* So each is watched before we look for those in it. */
	strings_sort_unique(&folders);
	FOR_EACH (folder, folders)
		APPEND(watch->folders, (struct watched_folder){ .path = *folder, .fd = -1 });
}

void credential_watch_begin(struct credential_watch *watch, struct credential_places where)
{
	sigset_t notice;

	*watch = (struct credential_watch){
		.where = where, .signals = -1, .look_due = NO_DEADLINE, .retry_due = NO_DEADLINE
	};
	if (where.home < 0 || where.memory < 0)
		return;
	sigemptyset(&notice);
	sigaddset(&notice, NOTICE);
	sigprocmask(SIG_BLOCK, &notice, NULL);
	watch->signals = signalfd(-1, &notice, SFD_NONBLOCK | SFD_CLOEXEC);
	watch->look_due = 0;
	list_places(watch);
}

static bool may_exist(const struct credential_watch *watch, const char *path)
{
	FOR_EACH (folder, watch->folders)
		if (folder->is_missing && path_beneath(path, folder->path))
			return false;
	return true;
}

/* Each tells once. It is opened anew, as another folder may have that name by now. */
static void watch_folders(struct credential_watch *watch)
{
	FOR_EACH (folder, watch->folders) {
		close_fd(&folder->fd);
		if (!may_exist(watch, folder->path))
			continue;
		folder->fd = scratch_open(watch->where.home, folder->path, O_RDONLY | O_DIRECTORY);
		folder->is_missing = folder->fd < 0 && errno == ENOENT;
		if (folder->fd >= 0 && fcntl(folder->fd, F_SETSIG, NOTICE) == 0)
			fcntl(folder->fd, F_NOTIFY, DN_CREATE);
	}
}

/* Returns whether a store is on the disk that was not there at the last try. */
static bool take_stock(struct credential_watch *watch, bool *is_any_stuck)
{
	bool is_news = false;

	*is_any_stuck = false;
	FOR_EACH (store, watch->stores) {
		bool is_stuck =
			may_exist(watch, store->path) && is_on_disk(watch->where.home, store->path);

		is_news |= is_stuck && !store->is_stuck;
		store->is_stuck = is_stuck;
		*is_any_stuck |= is_stuck;
	}
	return is_news;
}

static void look(struct credential_watch *watch)
{
	struct error ignored = { 0 };
	bool is_any_stuck;

	watch_folders(watch);
	if (take_stock(watch, &is_any_stuck))
		watch->retry_due = watch->retry_wait = 0;
	if (is_any_stuck && clock_now() >= watch->retry_due) {
		IN_CHILD("the mover", move_unused(&watch->where, &ignored), &ignored);
		/* One that appeared meanwhile has not had its try. */
		if (take_stock(watch, &is_any_stuck))
			watch->retry_wait = 0;
		watch->retry_due = clock_now() + watch->retry_wait;
		watch->retry_wait = MIN(2 * watch->retry_wait + RETRY_LEAST, RETRY_MOST);
	}
	if (!is_any_stuck)
		watch->retry_due = NO_DEADLINE;
	watch->look_due = NO_DEADLINE;
	watch->busy_until = MAX(watch->busy_until, clock_now()) + LOOK_COST;
}

static int64_t next_look(const struct credential_watch *watch)
{
	return MAX(MIN(watch->look_due, watch->retry_due), watch->busy_until - BURST);
}

int64_t credential_watch_poll(const struct credential_watch *watch, struct pollfd *watched)
{
	*watched = (struct pollfd){ .fd = watch->signals, .events = POLLIN };
	return next_look(watch);
}

void credential_watch_serve(struct credential_watch *watch, const struct pollfd *watched)
{
	struct signalfd_siginfo ignored;

	if (watched->revents && read(watch->signals, &ignored, sizeof ignored) > 0)
		watch->look_due = 0;
	if (clock_now() >= next_look(watch))
		look(watch);
}

void credential_watch_end(struct credential_watch *watch)
{
	FOR_EACH (folder, watch->folders)
		close_fd(&folder->fd);
	close_fd(&watch->signals);
	watch->look_due = watch->retry_due = NO_DEADLINE;
}
