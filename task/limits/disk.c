#include "task/limits/disk.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/signals.h"
#include "base/text.h"
#include "common/units.h"
#include "policy/limit_policy.h"

#include <signal.h>
#include <sys/param.h>

/* Milliseconds, or as named. */
enum {
	FASTEST_BYTES_A_MILLISECOND = 2 << 20,
	INTERVAL_LEAST = 100, /* between two looks at a quiet disk */
	INTERVAL_MOST = 5000,
	BUSY_DIVISOR = 10, /* at a growing one they are so much closer */
	REST_FACTOR = 10,
	PATIENCE_LEAST = 10,
	PATIENCE_MOST = 2000,
	/* For growth that others hide by deleting as much. */
	ROUTINE_WITH_LIMIT = 2000,
	ROUTINE_WITHOUT = 60000,
	ROUTINE_FACTOR = 200,
	SHORTAGE_LASTS = 5000,
	/* A disk is nearly full with less than this part of it free, or this much. */
	FLOOR_DIVISOR = 32,
	FLOOR_BYTES_MOST = 256 << 20,
	FLOOR_FILES_MOST = 1 << 14,
	/* For a home that is over its cap from the start, so that the task can tidy it. */
	TIDYING_BYTES = 1 << 20,
	TIDYING_FILES = 100,
};

static struct amount floor_of(struct room room)
{
	return (struct amount){ .bytes = MIN(room.all_bytes / FLOOR_DIVISOR, FLOOR_BYTES_MOST),
				.files = MIN(room.all_files / FLOOR_DIVISOR, FLOOR_FILES_MOST) };
}

static bool is_nearly_full(struct room room)
{
	return room.bytes < floor_of(room).bytes || room.files < floor_of(room).files;
}

/* What the task could add, at the last count, before it met a limit. */
static struct amount headroom(const struct disk_watch *watch)
{
	struct amount left = { .bytes = INT64_MAX, .files = INT64_MAX };

	if (watch->survey.home_mount)
		left = (struct amount){ .bytes = watch->home_cap.bytes - watch->latest.home.bytes,
					.files = watch->home_cap.files - watch->latest.home.files };
	if (watch->limit)
		left.bytes = MIN(left.bytes,
				 watch->limit - (watch->latest.own.bytes - watch->first.own.bytes));
	return left;
}

static void start_count(struct disk_watch *watch, bool is_short)
{
	struct disk_survey survey = watch->survey;
	autoclose int childs_end = -1;
	pid_t parent = getpid();

	survey.only_home = !watch->limit && !is_short;
	survey.shares.count = is_short ? survey.shares.count : 0;
	watch->counts_all = is_short;
	watch->count_began = clock_now();
	if (channel_open(&watch->channel, &childs_end) < 0 || (watch->meter = fork()) < 0) {
		watch->meter = 0;
		close_fd(&watch->channel);
		return;
	}
	if (watch->meter == 0) {
		signals_reset();
		if (process_die_with(parent, SIGKILL) < 0 ||
		    process_detach(
			    (int[]){ childs_end, survey.task->folder, survey.user_namespace }, 3) <
			    0)
			_exit(STATUS_FAILED);

		struct disk_usage usage = disk_usage_measure(&survey);

		_exit(channel_send(childs_end, &usage, sizeof usage) < 0 ? STATUS_FAILED : 0);
	}
	watch->grown = (struct amount){ 0 };
	watch->has_changed = false;
}

static void stop_count(struct disk_watch *watch)
{
	process_end(&watch->meter);
	close_fd(&watch->channel);
}

/* Waits for it, if need be. */
static int finish_count(struct disk_watch *watch)
{
	struct disk_usage usage;
	int result = channel_receive(watch->channel, &usage, sizeof usage);
	int64_t now = clock_now();
	int64_t took = now - watch->count_began;
	bool has_grown =
		result == 0 && usage.own.bytes + usage.shared.bytes >
				       watch->latest.own.bytes + watch->latest.shared.bytes;

	stop_count(watch);
	/* A task that writes nothing is asked ever more rarely whether it was the one. */
	watch->patience = has_grown ? PATIENCE_LEAST : MIN(2 * watch->patience, PATIENCE_MOST);
	watch->rest_until = now + MAX(took * REST_FACTOR, watch->patience);
	watch->routine_due = now + MAX(took * ROUTINE_FACTOR,
				       watch->limit ? ROUTINE_WITH_LIMIT : ROUTINE_WITHOUT);
	if (result == 0)
		watch->latest = usage;
	else
		watch->has_changed = true;
	return result;
}

static int count_now(struct disk_watch *watch)
{
	start_count(watch, false);
	return watch->meter ? finish_count(watch) : -1;
}

static const char *excess(const struct disk_watch *watch)
{
	const struct disk_usage *usage = &watch->latest;
	int64_t added = usage->own.bytes - watch->first.own.bytes;

	if (watch->limit && added > watch->limit)
		return pool_format("it added %s to the disk; its limit is %s, which --disk-limit "
				   "raises",
				   text_from_size(added), limit_memory_text(watch->limit));
	if (watch->limit && usage->is_too_deep)
		return pool_format("its folders are nested over %d deep, too deep for --disk-limit "
				   "to measure",
				   DISK_DEPTH_MOST);
	if (watch->survey.home_mount && (usage->home.bytes > watch->home_cap.bytes ||
					 usage->home.files > watch->home_cap.files))
		return pool_format("its home holds %s in %s; the cap is %s and %s, which a larger "
				   "--disk-limit raises",
				   text_from_size(usage->home.bytes),
				   text_counted(usage->home.files, "file"),
				   text_from_size(watch->home_cap.bytes),
				   text_counted(watch->home_cap.files, "file"));
	return NULL;
}

static void keep_least(struct amount *least, struct amount now)
{
	least->bytes = MIN(least->bytes, now.bytes);
	least->files = MIN(least->files, now.files);
}

/* From its least, so that a task which deletes its file and fills the disk anew is seen too. */
static struct amount taken_in_shortage(struct disk_watch *watch)
{
	const struct disk_usage *now = &watch->latest;
	struct disk_usage *least = &watch->least;

	keep_least(&least->own, now->own);
	keep_least(&least->shared, now->shared);
	least->written = MIN(least->written, now->written);

	/* Others write to a share too, so no more of that is the task's than it has written. */
	int64_t shared =
		MIN(now->shared.bytes - least->shared.bytes, now->written - least->written);

	return (struct amount){ .bytes = now->own.bytes - least->own.bytes + shared,
				.files = now->own.files - least->own.files };
}

/* Loans do not raise it, or tasks that share them out would each seem to be the lesser taker. */
static int64_t level_of(int64_t before, int64_t free, int64_t loan)
{
	return free > loan ? free : MIN(before, free);
}

/* Whether most of what the disk has lost since the last count went to others. */
static bool was_outdone(struct disk_watch *watch, struct amount taken, struct room room)
{
	struct room loan = reserve_loan(room);
	bool in_bytes =
		watch->level.bytes - room.bytes > 2 * MAX(taken.bytes - watch->taken.bytes, 0);
	bool in_files =
		watch->level.files - room.files > 2 * MAX(taken.files - watch->taken.files, 0);

	watch->level.bytes = level_of(watch->level.bytes, room.bytes, loan.bytes);
	watch->level.files = level_of(watch->level.files, room.files, loan.files);
	watch->taken = taken;
	return room.bytes < floor_of(room).bytes ? in_bytes : in_files;
}

static bool is_filling_the_disk(struct disk_watch *watch)
{
	struct amount taken = taken_in_shortage(watch);
	struct room room = room_on_disk(watch->survey.task->folder);
	struct room loan = reserve_loan(room);
	bool is_excused = was_outdone(watch, taken, room);

	/*
	 * What a task took while there was room is not held against it when others take the rest.
	 * This count may be older than that, so the next one is the new start.
	 */
	if (is_excused || !watch->has_least) {
		watch->least = watch->latest;
		watch->taken = (struct amount){ 0 };
		watch->has_least = !is_excused;
		return false;
	}
	if (room.bytes < floor_of(room).bytes && taken.bytes > MAX(room.bytes, loan.bytes / 2))
		return true;
	/* One commit makes as many files as a loan has, so it takes a great many besides. */
	return room.files < floor_of(room).files && taken.files > MAX(room.files, loan.files / 2) &&
	       watch->latest.own.files > 8 * floor_of(room).files;
}

static void judge(struct disk_watch *watch)
{
	const struct state *state = watch->survey.task->state;

	if ((watch->complaint = excess(watch))) {
		watch->cause = CAUSE_DISK_LIMIT;
	} else if (watch->counts_all && is_filling_the_disk(watch)) {
		watch->cause = CAUSE_DISK_FULL;
		watch->complaint = pool_format("it was filling the disk that %s is on; make room "
					       "there, or name another CORDON_STATE_DIR",
					       state->path);
	} else if (watch->counts_all) {
		/* After the count, so that whoever takes the loan is seen to grow. */
		reserve_lend(state);
	}
}

/* Returns by how much the whole disk has grown since the last look. */
static int64_t look_at_disk(struct disk_watch *watch)
{
	struct room room = room_on_disk(watch->survey.task->folder);
	int64_t files = MAX(watch->room.files - room.files, 0);
	int64_t bytes = MAX(watch->room.bytes - room.bytes, 0) + files * DISK_ENTRY_LEAST;
	/* A loan can be made and used up between two looks. */
	int held = is_nearly_full(room) ? reserve_held(watch->survey.task->state) : -1;

	watch->has_changed |= room.bytes != watch->room.bytes || room.files != watch->room.files ||
			      held != watch->reserve_held || !room.all_bytes;
	watch->grown.bytes += bytes;
	watch->grown.files += files;
	if (clock_now() >= watch->short_until)
		watch->level = (struct amount){ .bytes = room.bytes, .files = room.files };
	watch->room = room;
	watch->reserve_held = held;
	if (is_nearly_full(room))
		watch->short_until = clock_now() + SHORTAGE_LASTS;
	return bytes;
}

static void plan_next_look(struct disk_watch *watch, int64_t growth)
{
	int64_t left = MIN(headroom(watch).bytes, watch->room.bytes - floor_of(watch->room).bytes);
	int64_t quiet = MAX(MIN(left / FASTEST_BYTES_A_MILLISECOND, INTERVAL_MOST), INTERVAL_LEAST);
	bool is_busy = !watch->interval || growth > MAX(left / 16, 0);

	watch->interval = is_busy ? quiet / BUSY_DIVISOR : MIN(2 * watch->interval, quiet);
	watch->due = clock_now() + watch->interval;
}

static void look(struct disk_watch *watch)
{
	int64_t growth = look_at_disk(watch);
	int64_t now = clock_now();
	bool is_short = now < watch->short_until;
	struct amount left = headroom(watch);
	bool has_limits = left.bytes != INT64_MAX;

	watch->has_least &= is_short;
	if (!watch->meter && now >= watch->rest_until &&
	    (watch->grown.bytes > left.bytes || watch->grown.files > left.files ||
	     (is_short && (watch->has_changed || !watch->has_least)) ||
	     (has_limits && watch->has_changed && now >= watch->routine_due)))
		start_count(watch, is_short);
	plan_next_look(watch, growth);
}

int disk_watch_begin(struct disk_watch *watch, bool is_resumed, struct error *err)
{
	watch->channel = watch->reserve_held = -1;
	watch->patience = PATIENCE_LEAST;
	reserve_fill(watch->survey.task->state);
	watch->room = room_on_disk(watch->survey.task->folder);
	if ((watch->limit || is_resumed) && count_now(watch) < 0)
		return fail_errno(err, "cannot measure %s", watch->survey.task->path);
	watch->first = watch->latest;
	watch->home_cap.bytes = MAX(watch->home_cap.bytes, watch->first.home.bytes + TIDYING_BYTES);
	watch->home_cap.files = MAX(watch->home_cap.files, watch->first.home.files + TIDYING_FILES);
	watch->rest_until = 0;
	watch->routine_due =
		MAX(watch->routine_due, clock_now() + (watch->limit ? 0 : ROUTINE_WITHOUT));
	plan_next_look(watch, 0);
	return 0;
}

int64_t disk_watch_poll(const struct disk_watch *watch, struct pollfd *watched)
{
	*watched = (struct pollfd){ .fd = watch->channel, .events = POLLIN };
	return watch->due;
}

void disk_watch_serve(struct disk_watch *watch, const struct pollfd *watched)
{
	if (watched->revents && watch->meter && finish_count(watch) == 0)
		judge(watch);
	if (watch->cause)
		watch->due = NO_DEADLINE;
	else if (clock_now() >= watch->due)
		look(watch);
}

void disk_watch_end(struct disk_watch *watch)
{
	stop_count(watch);
	watch->due = NO_DEADLINE;
	/* Its pid may be another's by now. */
	watch->survey.init = 0;
	if (!watch->cause && watch->limit && count_now(watch) == 0)
		judge(watch);
}
