#include "launcher/cover_watch.h"

#include "core/audit.h"
#include "core/channel.h"
#include "core/cleanup.h"
#include "core/clock.h"
#include "core/files.h"
#include "core/path.h"
#include "core/process.h"
#include "core/say.h"
#include "core/text.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

/* Where a folder cannot be watched. */
#define LOOK_EVERY 20

enum { COVERS_FEW = 100 };

int cover_watch_show_view(int channel, struct error *err)
{
	autoclose int root = open("/", O_PATH | O_CLOEXEC);
	autoclose int namespace = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);
	autoclose int table = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC);
	const int view[] = {
		[VIEW_ROOT] = root, [VIEW_NAMESPACE] = namespace, [VIEW_TABLE] = table
	};

	if (root < 0 || namespace < 0 || table < 0 ||
	    channel_send_fds(channel, view, COUNT(view)) < 0)
		return fail_errno(err, "cannot show the supervisor the task's mounts");
	return 0;
}

/* The task can mount nothing, so any mount there is ours. */
enum cover_state cover_look(const struct cover *cover)
{
	struct statx about;

	if (cover->folder < 0 ||
	    statx(cover->folder, cover->name,
		  AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC, 0, &about) < 0)
		return cover->folder < 0 || errno == ENOENT ? COVER_NAME_GONE
		       : errno == EACCES		    ? COVER_SHUT_AWAY
							    : COVER_OFF;
	return about.stx_attributes & STATX_ATTR_MOUNT_ROOT ? COVER_ON : COVER_OFF;
}

/* By descriptor from here on, so that a cover is still known when the task moves its folder. */
void cover_find_folder(struct cover_watch *watch, struct cover *cover)
{
	const char *path = pool_format(".%s", path_parent(cover->step->target));
	int root = watch->view[VIEW_ROOT];

	close_fd(&cover->folder);
	cover->folder = open_without_links(root, path, O_RDONLY | O_DIRECTORY, 0);
	if (cover->folder < 0)
		cover->folder = open_without_links(root, path, O_PATH | O_DIRECTORY, 0);
}

static int watch_folder(struct cover_watch *watch, struct cover *cover, struct error *err)
{
	cover_find_folder(watch, cover);
	if (cover->folder < 0 && errno != ENOENT && errno != ENOTDIR && errno != ELOOP &&
	    errno != EACCES)
		return fail_errno(err, "cannot watch %s", path_parent(cover->step->target));
	if (cover->folder >= 0 &&
	    fcntl(cover->folder, F_NOTIFY, DN_CREATE | DN_DELETE | DN_MULTISHOT) < 0)
		watch->next_look = clock_now();
	return 0;
}

static sigset_t only_sigio(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGIO);
	return set;
}

int cover_watch_begin(struct cover_watch *watch, const struct mount_plan *plan, int channel,
		      struct error *err)
{
	sigset_t sigio = only_sigio();

	if (channel_receive_fds(channel, watch->view, VIEW_DESCRIPTORS) != VIEW_DESCRIPTORS)
		return fail(err, "init did not show the task's mounts");
	sigprocmask(SIG_BLOCK, &sigio, NULL);
	watch->changes = signalfd(-1, &sigio, SFD_NONBLOCK | SFD_CLOEXEC);
	watch->next_look = NO_DEADLINE;
	watch->is_on = true;
	if (watch->changes < 0)
		return fail_errno(err, "cannot watch for signals");
	FOR_EACH (step, plan->steps)
		if (step->must_last)
			APPEND(watch->covers, (struct cover){ .step = step,
							      .name = path_name(step->target),
							      .folder = -1 });
	/* init has its own limit by now. */
	if (watch->covers.count > COVERS_FEW)
		process_allow_many_files();
	FOR_EACH (cover, watch->covers) {
		TRY(watch_folder(watch, cover, err));
		/* init passes over such a one if its name is missing, or out of the task's reach.
		 */
		cover->state = cover->step->optional ? cover_look(cover) : COVER_ON;
	}
	return 0;
}

const char *cover_watch_find_gap(const struct cover_watch *watch)
{
	FOR_EACH (cover, watch->covers)
		if (cover_look(cover) > cover->state)
			return cover->step->target;
	return NULL;
}

int64_t cover_watch_prepare(const struct cover_watch *watch, struct pollfd *watched)
{
	watched[0] = (struct pollfd){ .fd = watch->is_on ? watch->changes : -1, .events = POLLIN };
	watched[1] = (struct pollfd){ .fd = watch->is_on ? watch->view[VIEW_TABLE] : -1,
				      .events = POLLPRI };
	return watch->is_on ? watch->next_look : NO_DEADLINE;
}

static void log_cover(const struct cover_watch *watch, const struct cover *cover,
		      const char *failure)
{
	struct error err;

	if (audit(watch->state, "cover", watch->run_id,
		  json_pack("{ss so ss so*}", "task", watch->task, "path",
			    json_text(cover->step->target), "action",
			    failure ? "ended" : "restored", "error",
			    failure ? json_text(failure) : NULL),
		  &err) < 0)
		complain_of(&err);
}

/* After a mend. Its mounts are news in the table, so whatever has come off since is not missed. */
static int take_stock(struct cover_watch *watch, const bool *was_off, struct error *err)
{
	strings renewed = { 0 };

	FOR_EACH (cover, watch->covers) {
		if (path_within_any(cover->step->target, renewed))
			TRY(watch_folder(watch, cover, err));

		bool was_never_on = cover->state == COVER_OFF;

		cover->state = cover_look(cover) == COVER_NAME_GONE ? COVER_NAME_GONE : COVER_ON;
		if (!was_off[cover - watch->covers.items] || was_never_on)
			continue;
		APPEND(renewed, cover->step->target);
		log_cover(watch, cover, NULL);
		say("%s was replaced on the host; the task was paused until it was covered again",
		    cover->step->target);
	}
	return 0;
}

static bool needs_mending(struct cover_watch *watch)
{
	bool is_needed = false;

	FOR_EACH (cover, watch->covers) {
		enum cover_state state = cover_look(cover);

		/* No event tells of its being opened again. */
		if (state == COVER_SHUT_AWAY || watch->next_look != NO_DEADLINE)
			watch->next_look = clock_now() + LOOK_EVERY;
		if (state == COVER_ON)
			cover->state = state;
		is_needed |= state == COVER_OFF || state > cover->state;
	}
	return is_needed;
}

static void forget_signals(const struct cover_watch *watch)
{
	struct signalfd_siginfo ignored;

	while (read(watch->changes, &ignored, sizeof ignored) > 0)
		;
}

int cover_watch_serve(struct cover_watch *watch, const struct pollfd *watched, struct error *err)
{
	if (!watch->is_on || (watched && !watched[0].revents && !watched[1].revents &&
			      clock_now() < watch->next_look))
		return 0;
	forget_signals(watch);
	if (!needs_mending(watch))
		return 0;

	const struct mending *mending = covers_mend(watch);

	if (!mending->failed)
		return take_stock(watch, mending->restored, err);
	*err = mending->error;
	log_cover(watch, mending->failed, err->text);
	return fail_within(err,
			   "the task was ended, as %s was replaced on the host and lost its cover",
			   mending->failed->step->target);
}

void cover_watch_end(struct cover_watch *watch)
{
	sigset_t sigio = only_sigio();

	if (!watch->is_on)
		return;
	watch->is_on = false;
	FOR_EACH (cover, watch->covers)
		close_fd(&cover->folder);
	for (int i = 0; i < VIEW_DESCRIPTORS; i++)
		close_fd(&watch->view[i]);
	forget_signals(watch);
	close_fd(&watch->changes);
	sigprocmask(SIG_UNBLOCK, &sigio, NULL);
}
