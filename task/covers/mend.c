/* Putting covers back, in a process of its own, which traces the task and joins its mounts. */
#include "task/covers/watcher.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "common/child.h"
#include "mounts/tree.h"
#include "task/covers/saves.h"
#include "task/pause.h"

#include <linux/nsfs.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* Between an editor's moving the old file away and its writing the new one. */
#define NAME_WAIT 100
/* Every task has it, and for a moment something else can lie over it. */
#define STAGING "/proc"

enum { TRIES_MOST = 100 };

/* Before Linux 6.15, a part of a mount can be cloned only once that is attached. */
static int make_empty(const struct mount_step *step, bool is_folder)
{
	autoclose int tmpfs =
		tree_create("tmpfs", (const char *[]){ "mode", "755", NULL }, TREE_TAME);

	TRY(tmpfs);
	if (is_folder)
		return tree_seal(tmpfs) < 0 ? -1 : take_fd(&tmpfs);
	TRY(create_file(tmpfs, "cover", step->text ? step->text : ""));
	TRY(tree_attach(tmpfs, AT_FDCWD, STAGING));

	autoclose int file = open_without_links(tmpfs, "cover", O_PATH, 0);
	autoclose int tree = file < 0 ? -1 : tree_clone(file, TREE_SEALED);

	return syscall(SYS_umount2, STAGING, TREE_UNMOUNT_LAZILY) < 0 ? -1 : take_fd(&tree);
}

static int mount_again(const struct cover *cover)
{
	const struct mount_step *step = cover->step;
	autoclose int place =
		open_without_links(cover->folder, cover->name, O_PATH | O_NOFOLLOW, 0);
	struct stat about;

	if (place < 0 || fstat(place, &about) < 0)
		return -1;

	autoclose int tree = step->is_over_itself
				     ? tree_clone(place, step->writable ? TREE_TAME : TREE_SEALED)
				     : make_empty(step, S_ISDIR(about.st_mode));

	return tree < 0 ? -1 : tree_attach(tree, place, "");
}

/* A process cannot return to the host's mounts, where /proc is. So each mount takes another. */
static int restore_inside(const struct watcher *watcher, const struct cover *cover,
			  struct error *err)
{
	int mounts = watcher->view[VIEW_NAMESPACE];
	/* Root is nobody in the task's user namespace, and could make no file there. */
	bool may_mount =
		caller()->is_root || setns(ioctl(mounts, NS_GET_USERNS), CLONE_NEWUSER) == 0;

	umask(022);
	if (!may_mount || setns(mounts, CLONE_NEWNS) < 0 || mount_again(cover) < 0)
		return fail_errno(err, "it cannot be put back");
	return 0;
}

/* The task may have moved its folder. */
static const char *present_path(const struct cover *cover)
{
	const char *folder = read_link(AT_FDCWD, pool_format("/proc/self/fd/%d", cover->folder));

	return folder ? path_join(folder, cover->name) : cover->step->target;
}

/* Returns 1 if it is back, and 0 if the name went again meanwhile. */
static int restore(const struct watcher *watcher, const struct cover *cover, pid_list threads,
		   struct error *err)
{
	const struct mount_step *step = cover->step;
	struct stat about;

	/* What came from elsewhere, or held the task's own files, cannot be made a second time. */
	if (!step->is_over_itself && step->kind != MOUNT_HIDE && step->kind != MOUNT_TEXT)
		return fail(err, "what was mounted there cannot be put back");
	TRY(pause_check_holders(threads, present_path(cover), err));
	if (fstatat(cover->folder, cover->name, &about, AT_SYMLINK_NOFOLLOW) == 0 &&
	    S_ISREG(about.st_mode) && about.st_nlink > 1)
		return fail(err, "the new file has a second name");
	if (IN_CHILD("the process that puts it back", restore_inside(watcher, cover, err), err) ==
	    0)
		return 1;
	return err->code == ENOENT ? 0 : -1;
}

/* Returns how many were not on. */
static int mend_once(struct watcher *watcher, pid_list threads, int64_t name_deadline,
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

static int mend(struct watcher *watcher, pid_list *threads, struct mending *mending)
{
	TRY(pause_task(watcher->task->path, watcher->init, threads, &mending->error));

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
	pid_list threads = { 0 };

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

void covers_mend(struct watcher *watcher, struct mending *mending)
{
	memset(mending->outcomes, 0, watcher->covers.count * sizeof *mending->outcomes);
	/* Failed, unless the mender lives to say otherwise. */
	mending->failed = watcher->covers.items;
	while (mending->failed + 1 < watcher->covers.items + watcher->covers.count &&
	       cover_look(mending->failed) <= mending->failed->state)
		mending->failed++;
	error_set(&mending->error, STATUS_FAILED, 0, "no process could put it back");

	pid_t mender = fork();

	if (mender == 0)
		mender_main(watcher, mending);
	if (mender > 0)
		process_wait(mender);
}
