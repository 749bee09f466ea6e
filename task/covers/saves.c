#include "task/covers/saves.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/look.h"
#include "base/text.h"
#include "task/covers/folder_records.h"
#include "task/work/authors.h"
#include "worktree/in_place/listings.h"

#include <sys/stat.h>

/* Old records would count against the next save. One that is under way just then is unknown. */
#define FORGET_AFTER SECONDS(2)
/* For how long the task stays paused while its folders are looked at. */
#define SEARCH_TIME SECONDS(2)

#define TIMES (STATX_BTIME | STATX_CTIME)

enum { DEPTH_MOST = 100 };

struct inquiry {
	folder_records by_name;
	folder_records by_file;
	int queue; /* of `by_file`, for what the host has done since that was read */
	folder_records in_pause;
	strings recorded; /* the handles of the folders that are */
	int64_t deadline;
	/* Of the file in question. */
	const char *file;
	struct statx_timestamp birth;
	struct statx_timestamp change; /* the last, which a link or its removal would be */
};

static bool guards_a_file_of_the_users(const struct watcher *watcher, const struct cover *cover)
{
	const struct mount_step *step = cover->step;

	return step->is_over_itself && !step->writable && step->source &&
	       S_ISREG(file_mode(cover->folder, cover->name, AT_SYMLINK_NOFOLLOW)) &&
	       keeps_true_times(cover->folder) &&
	       protection_knows(watcher->protection, cover->folder, cover->name, step->source);
}

/* Then the host's first change to a name that is still the user's is yet to be recorded. */
static void forget(struct watcher *watcher)
{
	recorder_read(watcher->recorder.by_name, NULL);
	recorder_read(watcher->recorder.by_file, NULL);
	watcher->forgets_at = NO_DEADLINE;
	FOR_EACH (cover, watcher->covers)
		cover->is_users = cover->is_users && cover_look(cover) == COVER_ON;
}

void saves_begin(struct watcher *watcher)
{
	FOR_EACH (cover, watcher->covers)
		cover->is_users = watcher->protection && !watcher->can_shed_covers &&
				  guards_a_file_of_the_users(watcher, cover) &&
				  recorder_add_folder(&watcher->recorder, cover->folder) == 0;
	forget(watcher);
}

void saves_notice(const struct watcher *watcher)
{
	FOR_EACH (cover, watcher->covers)
		if (cover->is_users && cover_look(cover) == COVER_OFF)
			recorder_add_file(&watcher->recorder, cover->folder, cover->name);
}

static bool is_at(const struct folder_record *record, const char *folder, const char *name)
{
	return text_equal(record->folder, folder) && text_equal(record->name, name);
}

static bool one_changed_the_name(folder_records records, const char *folder, const char *name)
{
	size_t count = 0;

	FOR_EACH (record, records)
		count += is_at(record, folder, name);
	return count == 1;
}

static bool one_made_the_file(folder_records records, const char *folder, const char *name,
			      const char *file)
{
	const struct folder_record *making = NULL;

	FOR_EACH (record, records)
		if (text_equal(record->file, file) && (record->events & FAN_CREATE))
			making = record;
	if (!making || !text_equal(making->folder, folder))
		return false;

	bool was_moved = !text_equal(making->name, name);

	FOR_EACH (record, records) {
		bool is_at_draft = was_moved && is_at(record, folder, making->name);
		bool is_the_move = is_at_draft ? record->events == FAN_MOVED_FROM
					       : was_moved && record->events == FAN_MOVED_TO &&
							 is_at(record, folder, name);

		if (record->events == RECORD_OF_MARK)
			continue;
		if (text_equal(record->file, file) ? record != making && !is_the_move : is_at_draft)
			return false;
	}
	return true;
}

/* It was made once links to the file were recorded, or even while the task was paused. */
static bool is_too_young(struct inquiry *inquiry, const char *folder)
{
	bool is_marked = false;

	FOR_EACH (record, inquiry->by_file) {
		if ((record->events & FAN_CREATE) && text_equal(record->file, folder))
			return is_marked;
		is_marked |=
			record->events == RECORD_OF_MARK && text_equal(record->file, inquiry->file);
	}
	recorder_read(inquiry->queue, &inquiry->in_pause);
	FOR_EACH (record, inquiry->in_pause)
		if ((record->events & FAN_CREATE) && text_equal(record->file, folder))
			return true;
	return false;
}

static bool is_before(struct statx_timestamp one, struct statx_timestamp other)
{
	return one.tv_sec != other.tv_sec ? one.tv_sec < other.tv_sec : one.tv_nsec < other.tv_nsec;
}

/* No link leads from one mount to another. */
static bool has_held_no_link(struct inquiry *inquiry, int parent, const char *name, int depth)
{
	struct statx about;

	if (look_without_waiting(parent, name, STATX_TYPE | STATX_NLINK | TIMES, &about) < 0)
		return false;
	if (!S_ISDIR(about.stx_mode) || (depth && (about.stx_attributes & STATX_ATTR_MOUNT_ROOT)))
		return true;
	if (!is_before(about.stx_ctime, inquiry->birth)) {
		const char *handle = handle_of(parent, name);

		if (!handle)
			return false;
		if (!strings_contain(inquiry->recorded, handle))
			return is_before(inquiry->change, about.stx_btime) ||
			       is_too_young(inquiry, handle);
	}
	/* With two links it has no folder in it. */
	if (about.stx_nlink == 2)
		return true;

	autoclosedir DIR *listing = open_listing(parent, name);

	if (!listing || depth > DEPTH_MOST || clock_now() > inquiry->deadline)
		return false;
	FOR_EACH_ENTRY (entry, listing)
		if ((entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) &&
		    !has_held_no_link(inquiry, dirfd(listing), entry->d_name, depth + 1))
			return false;
	return errno == 0;
}

static bool had_no_second_name(struct inquiry *inquiry, int folder, int depth)
{
	struct statx about;

	if (depth > DEPTH_MOST || look_without_waiting(folder, ".", 0, &about) < 0)
		return false;
	if (about.stx_attributes & STATX_ATTR_MOUNT_ROOT)
		return has_held_no_link(inquiry, folder, ".", 0);

	autoclose int parent = openat(folder, "..", O_PATH | O_CLOEXEC);

	return parent >= 0 && had_no_second_name(inquiry, parent, depth + 1);
}

static bool is_the_users_save(struct inquiry *inquiry, const struct cover *cover)
{
	const char *folder = handle_of(cover->folder, ".");
	const char *file = handle_of(cover->folder, cover->name);
	struct statx about;

	if (!folder || !file ||
	    look_without_waiting(cover->folder, cover->name, STATX_TYPE | TIMES, &about) < 0 ||
	    !S_ISREG(about.stx_mode) || !(about.stx_mask & STATX_BTIME))
		return false;
	inquiry->birth = about.stx_btime;
	inquiry->change = about.stx_ctime;
	inquiry->file = file;
	return one_changed_the_name(inquiry->by_name, folder, cover->name) &&
	       one_made_the_file(inquiry->by_file, folder, cover->name, file) &&
	       had_no_second_name(inquiry, cover->folder, 0);
}

void saves_judge(const struct watcher *watcher, struct mending *mending)
{
	struct inquiry inquiry = { .queue = watcher->recorder.by_file,
				   .recorded = watcher->recorder.folders,
				   .deadline = clock_now() + SEARCH_TIME };

	if (recorder_read(watcher->recorder.by_name, &inquiry.by_name) < 0 ||
	    recorder_read(watcher->recorder.by_file, &inquiry.by_file) < 0)
		return;
	strings_sort_unique(&inquiry.recorded);
	/* A folder that is gone shows no time. */
	FOR_EACH (record, inquiry.by_file)
		if ((record->events & FAN_ONDIR) && (record->events & (FAN_DELETE | FAN_MOVE)))
			return;
	FOR_EACH (cover, watcher->covers) {
		enum cover_outcome *outcome = &mending->outcomes[cover - watcher->covers.items];

		if (*outcome == COVER_BACK && cover->is_users && is_the_users_save(&inquiry, cover))
			*outcome = COVER_BACK_AS_USERS;
	}
}

/* A mirror shows one file in two places. */
static bool is_users_everywhere(const struct watcher *watcher, const struct cover *cover)
{
	FOR_EACH (other, watcher->covers)
		if (!other->is_users && other->step->source && cover->step->source &&
		    text_equal(other->step->source, cover->step->source))
			return false;
	return true;
}

void saves_settle(struct watcher *watcher, const struct mending *mending)
{
	strings saved = { 0 };
	bool is_news = false;

	FOR_EACH (cover, watcher->covers) {
		enum cover_outcome outcome = mending->outcomes[cover - watcher->covers.items];

		cover->is_users &= outcome != COVER_BACK;
		is_news |= outcome != COVER_UNTOUCHED && (cover->saved || cover->is_users);
		if (outcome == COVER_BACK_AS_USERS)
			cover->saved =
				protected_identity(cover->folder, cover->name, cover->step->source);
	}
	/* Only now: under a cover that is still on lies the very file that was judged. */
	forget(watcher);
	FOR_EACH (cover, watcher->covers)
		if (cover->saved && is_users_everywhere(watcher, cover))
			APPEND(saved, cover->saved);
	if (is_news)
		authors_note_saves(watcher->task, saved);
}

void saves_tidy(struct watcher *watcher, struct pollfd *watched)
{
	if (watched->revents)
		watcher->forgets_at = clock_now() + FORGET_AFTER;
	if (clock_now() >= watcher->forgets_at)
		forget(watcher);
	*watched = (struct pollfd){ .fd = watcher->forgets_at == NO_DEADLINE
						  ? watcher->recorder.by_file
						  : -1,
				    .events = POLLIN };
}
