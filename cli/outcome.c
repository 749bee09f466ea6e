#include "cli/outcome.h"

#include "base/cleanup.h"
#include "reaper/reaper.h"

#include <sys/inotify.h>
#include <sys/stat.h>

/* The lock is what counts, and it gives no sign. The rest only tells when to look at it. */
enum { SHORT_SLEEP = 20, LONG_SLEEP = 1000, OTHERS_MOST = 4 };

struct vigil vigil_begin(struct task *task, bool heeds_files)
{
	struct vigil vigil = { process_open(task->record.supervisor.pid),
			       heeds_files ? inotify_init1(IN_NONBLOCK | IN_CLOEXEC) : -1,
			       heeds_files };

	if (inotify_add_watch(vigil.folder, task->path, IN_MODIFY) < 0)
		close_fd(&vigil.folder);
	return vigil;
}

void vigil_end(struct vigil *vigil)
{
	close_fd(&vigil->supervisor);
	close_fd(&vigil->folder);
}

void vigil_sleep(struct vigil *vigil, struct pollfd *others, size_t count)
{
	struct pollfd watched[2 + OTHERS_MOST] = { { .fd = vigil->supervisor, .events = POLLIN },
						   { .fd = vigil->folder, .events = POLLIN } };
	bool is_blind = vigil->supervisor < 0 || (vigil->heeds_files && vigil->folder < 0);
	char events[4096];

	for (size_t i = 0; i < count; i++)
		watched[2 + i] = others[i];
	poll(watched, 2 + count, is_blind ? SHORT_SLEEP : LONG_SLEEP);
	for (size_t i = 0; i < count; i++)
		others[i] = watched[2 + i];
	if (watched[0].revents)
		close_fd(&vigil->supervisor);
	while (watched[1].revents && read(vigil->folder, events, sizeof events) > 0)
		;
}

static bool is_deleted(const struct task *task)
{
	struct stat about;

	return fstat(task->journal, &about) < 0 || about.st_nlink == 0;
}

static int await_lock(struct task *task, struct error *err)
{
	autoendvigil struct vigil vigil = vigil_begin(task, false);

	while (task_is_locked(task))
		vigil_sleep(&vigil, NULL, 0);
	return task_refresh(task, err);
}

int outcome_await(struct task *task, struct error *err)
{
	TRY(await_lock(task, err));
	if (!task_is_finished(task) && !is_deleted(task)) {
		int tended = reaper_tend(task->state, task->name, err);

		/* A reaper may have been quicker. */
		TRY(await_lock(task, tended < 0 ? IGNORED : err));
		if (tended < 0 && !task_is_finished(task))
			return -1;
	}
	if (!(task->record.has & HAS_STATUS))
		return fail(err, "the command of %s never started; see 'cordon audit --task %s'",
			    task->name, task->name);
	return task_work(task) == WORK_UNSAVED || task->record.failed ? STATUS_FAILED
								      : task->record.status;
}
