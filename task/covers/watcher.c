#include "task/covers/watcher.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/look.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "common/wait.h"
#include "task/covers/saves.h"
#include "task/work/authors.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* Where a folder cannot be watched. */
#define LOOK_EVERY 20
#define TURN_NANOSECONDS 100000

/* The task can mount nothing, so any mount there is ours. */
enum cover_state cover_look(const struct cover *cover)
{
	struct statx about;

	if (cover->folder < 0 || look_without_waiting(cover->folder, cover->name, 0, &about) < 0)
		return cover->folder < 0 || errno == ENOENT ? COVER_NAME_GONE
		       : errno == EACCES		    ? COVER_SHUT_AWAY
							    : COVER_OFF;
	return about.stx_attributes & STATX_ATTR_MOUNT_ROOT ? COVER_ON : COVER_OFF;
}

/* By descriptor from here on, so that a cover is still known when the task moves its folder. */
void cover_find_folder(const struct watcher *watcher, struct cover *cover)
{
	const char *path = pool_format(".%s", path_parent(cover->step->target));
	int root = watcher->view[VIEW_ROOT];

	close_fd(&cover->folder);
	cover->folder = open_without_links(root, path, O_RDONLY | O_DIRECTORY, 0);
	if (cover->folder < 0)
		cover->folder = open_directory(root, path);
}

/* init is the last of its PID namespace to end. */
static void await_end(struct watcher *watcher)
{
	if (watcher->init_handle >= 0 && wait_readable(watcher->init_handle, -1))
		authors_note_end(watcher->task);
	close_fd(&watcher->init_handle);
}

static _Noreturn void leave(struct watcher *watcher, int status)
{
	/* Now, so that the supervisor need not wait while the task's mounts are taken down. */
	close(watcher->channel);
	recorder_stop(&watcher->recorder);
	await_end(watcher);
	_exit(status);
}

static _Noreturn void give_up(struct watcher *watcher, const struct cover *cover,
			      const char *reason)
{
	struct cover_news news = { .kind = COVER_LOST, .step = cover->step };

	kill(watcher->init, SIGKILL);
	text_copy(news.reason, sizeof news.reason, reason);
	channel_send(watcher->channel, &news, sizeof news);
	leave(watcher, STATUS_FAILED);
}

/* News that the supervisor has no room for is dropped, as waiting would blind the watch. */
static void tell(const struct watcher *watcher, struct cover_news news)
{
	send(watcher->channel, &news, sizeof news, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void watch_folder(struct watcher *watcher, struct cover *cover)
{
	cover_find_folder(watcher, cover);
	if (cover->folder < 0 && errno != ENOENT && errno != ENOTDIR && errno != ELOOP &&
	    errno != EACCES)
		give_up(watcher, cover,
			pool_format("its folder cannot be watched: %s", strerror(errno)));
	if (cover->folder >= 0 &&
	    fcntl(cover->folder, F_NOTIFY, DN_CREATE | DN_DELETE | DN_MULTISHOT) < 0)
		watcher->next_look = clock_now();
}

static bool needs_mending(struct watcher *watcher)
{
	bool is_needed = false;

	FOR_EACH (cover, watcher->covers) {
		enum cover_state state = cover_look(cover);

		/* No event tells of its being opened again. */
		if (state == COVER_SHUT_AWAY || watcher->next_look != NO_DEADLINE)
			watcher->next_look = clock_now() + LOOK_EVERY;
		if (state == COVER_ON)
			cover->state = state;
		is_needed |= state == COVER_OFF || state > cover->state;
	}
	return is_needed;
}

/* The mender's mounts are news in the table, so whatever has come off since is not missed. */
static void mend_if_needed(struct watcher *watcher)
{
	struct mending *mending = watcher->mending;
	strings renewed = { 0 };

	if (!needs_mending(watcher))
		return;
	saves_notice(watcher);
	covers_mend(watcher, mending);
	if (mending->failed)
		give_up(watcher, mending->failed, mending->error.text);
	saves_settle(watcher, mending);
	FOR_EACH (cover, watcher->covers) {
		bool was_never_on = cover->state == COVER_OFF;

		if (path_within_any(cover->step->target, renewed))
			watch_folder(watcher, cover);
		cover->state = cover_look(cover) == COVER_NAME_GONE ? COVER_NAME_GONE : COVER_ON;
		if (!mending->outcomes[cover - watcher->covers.items] || was_never_on)
			continue;
		APPEND(renewed, cover->step->target);
		tell(watcher, (struct cover_news){ .kind = COVER_RESTORED, .step = cover->step });
	}
}

/* From Linux 6.12, a process that asks for short turns gets ahead of busy ones when it wakes. */
static void ask_for_short_turns(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime, deadline, period;
	} terms = { 0 };

	if (syscall(SYS_sched_getattr, 0, &terms, sizeof terms, 0) == 0 &&
	    terms.policy == SCHED_OTHER) {
		terms.runtime = TURN_NANOSECONDS;
		syscall(SYS_sched_setattr, 0, &terms, 0);
	}
}

/* Returns what reads the signal that a folder has changed. */
static int settle(struct watcher *watcher)
{
	const int kept[] = {
		watcher->channel,	   watcher->view[VIEW_ROOT], watcher->view[VIEW_NAMESPACE],
		watcher->view[VIEW_TABLE], watcher->init_handle,     watcher->task->journal
	};
	size_t size = sizeof(struct mending) + watcher->covers.count * sizeof(enum cover_outcome);
	sigset_t signals;

	sigfillset(&signals);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	sigemptyset(&signals);
	sigaddset(&signals, SIGIO);
	prctl(PR_SET_NAME, "cordon-covers");
	process_allow_many_files();
	ask_for_short_turns();
	watcher->mending =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	int changes = process_detach(kept, COUNT(kept)) < 0
			      ? -1
			      : signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);

	if ((changes < 0 || watcher->mending == MAP_FAILED) && watcher->covers.count)
		give_up(watcher, watcher->covers.items, "the watcher could not start");
	watcher->next_look = NO_DEADLINE;
	FOR_EACH (cover, watcher->covers) {
		watch_folder(watcher, cover);
		/* init passes over one whose name is missing, or out of the task's reach. */
		cover->state = cover->step->optional ? cover_look(cover) : COVER_ON;
	}
	saves_begin(watcher);
	return changes;
}

static void await_probes(struct watcher *watcher)
{
	bool is_wall_open;

	if (channel_receive(watcher->channel, &is_wall_open, sizeof is_wall_open) < 0)
		leave(watcher, 0);
	FOR_EACH (cover, watcher->covers)
		if (is_wall_open && cover_look(cover) > cover->state) {
			tell(watcher, (struct cover_news){ .kind = COVER_SAVED_AT_LAUNCH,
							   .step = cover->step });
			_exit(0);
		}
	if (!is_wall_open)
		mend_if_needed(watcher);
	channel_send(watcher->channel, &(struct cover_news){ .kind = COVERS_ARMED },
		     sizeof(struct cover_news));
}

void watcher_main(struct watcher *watcher)
{
	enum { CHANNEL, FOLDERS, TABLE, INIT, RECORDS };
	struct pollfd watched[] = {
		[CHANNEL] = { .fd = watcher->channel, .events = POLLIN },
		[FOLDERS] = { .fd = settle(watcher), .events = POLLIN },
		[TABLE] = { .fd = watcher->view[VIEW_TABLE], .events = POLLPRI },
		[INIT] = { .fd = watcher->init_handle, .events = POLLIN },
		[RECORDS] = { .fd = -1 },
	};
	struct signalfd_siginfo ignored;

	await_probes(watcher);
	saves_tidy(watcher, &watched[RECORDS]);
	while (poll(watched, COUNT(watched),
		    clock_until(MIN(watcher->next_look, watcher->forgets_at))) < 0 ||
	       !watched[CHANNEL].revents) {
		/* The supervisor may be suspended. */
		if (watched[INIT].revents)
			await_end(watcher);
		watched[INIT].fd = watcher->init_handle;
		while (read(watched[FOLDERS].fd, &ignored, sizeof ignored) > 0)
			;
		mend_if_needed(watcher);
		saves_tidy(watcher, &watched[RECORDS]);
	}
	leave(watcher, 0);
}
