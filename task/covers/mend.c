/* Putting covers back. It takes a process of its own: that traces the task, and joins its mounts.
 */
#include "task/covers/watcher.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "task/covers/restore.h"
#include "task/covers/saves.h"
#include "task/pause.h"

#include <limits.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* Between an editor's moving the old file away and its writing the new one. */
#define NAME_WAIT 100

enum { TRIES_MOST = 100 };

/* A process cannot return to the host's mounts, where /proc is. So each mount takes another. */
static int restore_inside(const struct watcher *watcher, const struct cover *cover)
{
	pid_t child = fork();

	if (child == 0) {
		int mounts = watcher->view[VIEW_NAMESPACE];
		/* Root is nobody in the task's user namespace, and could make no file there. */
		bool may_mount = caller()->is_root ||
				 setns(ioctl(mounts, NS_GET_USERNS), CLONE_NEWUSER) == 0;

		umask(022);
		_exit(may_mount && setns(mounts, CLONE_NEWNS) == 0 &&
				      cover_restore(cover->step, cover->folder, cover->name) == 0
			      ? 0
			      : errno);
	}
	if (child > 0)
		errno = process_wait(child);
	return errno ? -1 : 0;
}

/* The task may have moved its folder. */
static const char *present_path(const struct cover *cover)
{
	const char *folder = read_link(AT_FDCWD, pool_format("/proc/self/fd/%d", cover->folder));

	return folder ? path_join(folder, cover->name) : cover->step->target;
}

/* Returns 1 if it is back, and 0 if the name went again meanwhile. */
static int restore(const struct watcher *watcher, const struct cover *cover, thread_list threads,
		   struct error *err)
{
	struct stat about;

	if (!cover_can_be_restored(cover->step))
		return fail(err, "what was mounted there cannot be put back");
	TRY(pause_check_holders(threads, present_path(cover), err));
	if (fstatat(cover->folder, cover->name, &about, AT_SYMLINK_NOFOLLOW) == 0 &&
	    S_ISREG(about.st_mode) && about.st_nlink > 1)
		return fail(err, "the new file has a second name");
	if (restore_inside(watcher, cover) == 0)
		return 1;
	return errno == ENOENT ? 0 : fail_errno(err, "it cannot be put back");
}

/* Returns how many were not on. */
static int mend_once(struct watcher *watcher, thread_list threads, int64_t name_deadline,
		     struct mending *mending)
{
	int gaps = 0;

	FOR_EACH (cover, watcher->covers) {
		enum cover_state state = cover_look(cover);

		if (state == COVER_NAME_GONE && cover->state == COVER_ON &&
		    clock_now() < name_deadline)
			gaps++;
		if (state != COVER_OFF)
			continue;
		gaps++;
		mending->failed = cover;

		int restored = restore(watcher, cover, threads, &mending->error);

		TRY(restored);
		if (restored)
			mending->outcomes[cover - watcher->covers.items] = COVER_BACK;
		FOR_EACH (within, watcher->covers)
			if (path_beneath(within->step->target, cover->step->target))
				cover_find_folder(watcher, within);
	}
	return gaps;
}

static int mend(struct watcher *watcher, thread_list *threads, struct mending *mending)
{
	TRY(pause_task(watcher->init, threads, &mending->error));

	int64_t name_deadline = clock_now() + NAME_WAIT;

	for (int tries = 0; tries < TRIES_MOST; tries += clock_now() >= name_deadline) {
		int gaps = mend_once(watcher, *threads, name_deadline, mending);

		if (gaps <= 0)
			return gaps;
		usleep(200);
	}
	return fail(&mending->error, "it is being replaced over and over");
}

static _Noreturn void mender_main(struct watcher *watcher, struct mending *mending)
{
	thread_list threads = { 0 };

	if (mend(watcher, &threads, mending) == 0) {
		saves_judge(watcher, mending);
		mending->failed = NULL;
		_exit(0);
	}
	/* Before this process ends, which would let them go on. */
	FOR_EACH (thread, threads)
		kill(*thread, SIGKILL);
	_exit(STATUS_FAILED);
}

const struct mending *covers_mend(struct watcher *watcher)
{
	static struct mending *result;
	size_t size = sizeof *result + watcher->covers.count * sizeof *result->outcomes;
	void *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	result = result ? result : pool_zeroed(size);

	struct mending *mending = shared == MAP_FAILED ? result : shared;

	/* Failed, unless the mender lives to say otherwise. */
	mending->failed = watcher->covers.items;
	while (mending->failed + 1 < watcher->covers.items + watcher->covers.count &&
	       cover_look(mending->failed) <= mending->failed->state)
		mending->failed++;
	error_set(&mending->error, STATUS_FAILED, 0, "no process could put it back");

	pid_t mender = shared == MAP_FAILED ? -1 : fork();

	if (mender == 0)
		mender_main(watcher, mending);
	if (mender > 0)
		process_wait(mender);
	if (shared != MAP_FAILED) {
		memcpy(result, shared, size);
		munmap(shared, size);
	}
	return result;
}
