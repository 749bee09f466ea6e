#include "task/home/credential_watch.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/plan/credentials.h"
#include "task/home/scratch_view.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/signalfd.h>

/*
 * By dnotify, as a user has only 128 inotify descriptors, and closing one takes milliseconds. This
 * signal does nothing if it comes late.
 */
#define NOTICE SIGURG

/* Milliseconds. A burst of 50 looks is made at once, and then one for each LOOK_COST. */
enum { LOOK_COST = 20, BURST = 50 * LOOK_COST, RETRY_LEAST = 20, RETRY_MOST = 10000 };

static void list_places(struct credential_watch *watch)
{
	strings stores = credential_stores_in_home();
	strings folders = { 0 };

	APPEND(folders, ".");
	FOR_EACH (store, stores) {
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
		bool is_on_disk = may_exist(watch, store->path) &&
				  credential_is_on_disk(watch->where.home, store->path);

		is_news |= is_on_disk && !store->is_stuck;
		store->is_stuck = is_on_disk;
		*is_any_stuck |= is_on_disk;
	}
	return is_news;
}

static void look(struct credential_watch *watch)
{
	bool is_any_stuck;

	watch_folders(watch);
	if (take_stock(watch, &is_any_stuck))
		watch->retry_due = watch->retry_wait = 0;
	if (is_any_stuck && clock_now() >= watch->retry_due) {
		credential_move(&watch->where);
		/* One that appeared meanwhile has not had its try. */
		if (take_stock(watch, &is_any_stuck))
			watch->retry_wait = 0;
		watch->retry_due = clock_now() + watch->retry_wait;
		watch->retry_wait = watch->retry_wait < RETRY_MOST / 2
					    ? 2 * watch->retry_wait + RETRY_LEAST
					    : RETRY_MOST;
	}
	if (!is_any_stuck)
		watch->retry_due = NO_DEADLINE;
	watch->look_due = NO_DEADLINE;
	watch->busy_until =
		(watch->busy_until > clock_now() ? watch->busy_until : clock_now()) + LOOK_COST;
}

static int64_t next_look(const struct credential_watch *watch)
{
	int64_t due = watch->look_due < watch->retry_due ? watch->look_due : watch->retry_due;

	return due > watch->busy_until - BURST ? due : watch->busy_until - BURST;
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
