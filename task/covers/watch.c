#include "task/covers/watch.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/process.h"
#include "base/say.h"
#include "task/audit/audit.h"
#include "task/covers/watcher.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

/* Whether its folder has been rebuilt in a tmpfs (mounts/listing.h), so that it cannot come off. */
static bool is_out_of_the_hosts_reach(const struct mount_step *step, int root)
{
	struct stat inner;
	struct stat host;

	return step->listed_from && stat(step->listed_from, &host) == 0 &&
	       fstatat(root, pool_format(".%s", path_parent(step->target)), &inner, 0) == 0 &&
	       inner.st_dev != host.st_dev;
}

static void close_watcher(struct watcher *watcher)
{
	for (int i = 0; i < VIEW_DESCRIPTORS; i++)
		close_fd(&watcher->view[i]);
	close_fd(&watcher->channel);
	close_fd(&watcher->init_handle);
}

int cover_watch_begin(struct cover_watch *watch, int channel, int *root, int *namespace,
		      struct error *err)
{
	__attribute__((cleanup(close_watcher))) struct watcher watcher = {
		.view = { -1, -1, -1 },
		.channel = -1,
		.recorder = RECORDER_NONE,
		.init = watch->init,
		.protection = watch->protection,
		.task = watch->task,
		.init_handle = watch->protection ? process_open(watch->init) : -1,
		.can_shed_covers = watch->can_shed_covers
	};

	watch->channel = watch->user_namespace = -1;
	if (channel_receive_fds(channel, watcher.view, VIEW_DESCRIPTORS) != VIEW_DESCRIPTORS)
		return fail(err, "init did not show the task's mounts");
	watch->user_namespace = ioctl(watcher.view[VIEW_NAMESPACE], NS_GET_USERNS);
	*root = fcntl(watcher.view[VIEW_ROOT], F_DUPFD_CLOEXEC, 0);
	*namespace = fcntl(watcher.view[VIEW_NAMESPACE], F_DUPFD_CLOEXEC, 0);
	FOR_EACH (step, watch->plan->steps)
		if (step->must_last && !is_out_of_the_hosts_reach(step, watcher.view[VIEW_ROOT]))
			APPEND(watcher.covers, (struct cover){ .step = step,
							       .name = path_name(step->target),
							       .folder = -1 });
	if (!watcher.covers.count && !watch->protection)
		return 0;
	if (channel_open(&watch->channel, &watcher.channel) < 0 || (watch->watcher = fork()) < 0)
		return fail_errno(err, "cannot start the watcher of covers");
	if (watch->watcher == 0)
		watcher_main(&watcher);
	return 0;
}

static void log_news(const struct cover_watch *watch, const struct cover_news *news)
{
	bool is_lost = news->kind == COVER_LOST;
	struct error err;

	if (audit(watch->task->state, "cover", watch->task->record.run_id,
		  json_pack("{ss so ss so*}", "task", watch->task->name, "path",
			    json_text(news->step->target), "action", is_lost ? "ended" : "restored",
			    "error", is_lost ? json_text(news->reason) : NULL),
		  &err) < 0)
		complain_of(&err);
}

/* Returns 1 once it is armed, 0 for other good news, and -1 when the watcher is gone. */
static int take_news(struct cover_watch *watch)
{
	struct cover_news news;

	TRY(channel_receive(watch->channel, &news, sizeof news));
	if (news.kind == COVERS_ARMED)
		return 1;
	if (news.kind == COVER_SAVED_AT_LAUNCH)
		return fail(&watch->ended,
			    "%s was replaced on the host during the launch; try again",
			    news.step->target);
	log_news(watch, &news);
	if (news.kind == COVER_LOST)
		return fail(
			&watch->ended,
			"the task was ended, as %s was replaced on the host and lost its cover: %s",
			news.step->target, news.reason);
	say("%s was replaced on the host; the task was paused until it was covered again",
	    news.step->target);
	return 0;
}

static int lose_watcher(struct cover_watch *watch)
{
	close_fd(&watch->channel);
	return watch->ended.status
		       ? -1
		       : fail(&watch->ended,
			      "the task was ended, as the watcher of its covers is gone");
}

int cover_watch_arm(struct cover_watch *watch, bool is_wall_open, struct error *err)
{
	int result = watch->channel < 0;

	if (!result)
		channel_send(watch->channel, &is_wall_open, sizeof is_wall_open);
	while (!result)
		result = take_news(watch);
	if (result > 0)
		return 0;
	lose_watcher(watch);
	*err = watch->ended;
	return -1;
}

int cover_watch_serve(struct cover_watch *watch)
{
	return take_news(watch) < 0 ? lose_watcher(watch) : 0;
}

void cover_watch_end(struct cover_watch *watch)
{
	if (watch->channel >= 0 && shutdown(watch->channel, SHUT_WR) == 0)
		while (take_news(watch) >= 0)
			;
	close_fd(&watch->channel);
}

void cover_watch_reap(struct cover_watch *watch)
{
	process_end(&watch->watcher);
	close_fd(&watch->user_namespace);
}
