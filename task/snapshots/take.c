#include "task/snapshots/take.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/signals.h"
#include "base/text.h"
#include "common/child.h"
#include "common/fate.h"
#include "common/file_clock.h"
#include "common/progress.h"
#include "common/sha256.h"
#include "policy/plan/image_root.h"
#include "store/images/image.h"
#include "store/snapshots/layer_files.h"
#include "store/snapshots/tree_stamp.h"
#include "task/control.h"
#include "task/home/home.h"
#include "task/pause.h"
#include "task/snapshots/large_copies.h"
#include "task/staleness.h"
#include "task/work/work.h"
#include "worktree/host/given_paths.h"
#include "worktree/lists.h"

#include <sys/param.h>

/* For a task that is starting, or being saved. */
#define TASK_WAIT MINUTES(30)
#define MOVE_WAIT MINUTES(5)

/* Those of a set-up and of copies, which are the large ones, are never merged into a new layer. */
enum { LAYERS_KEPT = 1 + COPY_LAYERS_MOST, PAUSE_TRIES = 5, LOOK_EVERY = 20 };

struct taking {
	struct task *task;
	struct worktree worktree;
	bool is_running;
	const char *layer;
	struct underlay merged, kept; /* of the task's layers */
	struct image image; /* its `root` is NULL unless the new layer has changes to it */
	int64_t *bytes;	    /* in memory that a child shares */
};

/* Returns 1 for one that is running, and 0 for one that has ended, with its lock. */
static int await_task(struct task *task, struct error *err)
{
	SHOW_PROGRESS("waiting for the task");

	for (int64_t deadline = clock_now() + TASK_WAIT; clock_now() < deadline;) {
		int claimed = task_claim(task, err);

		TRY(claimed);
		if (claimed)
			return 0;
		if (!file_exists(task->folder, TASK_JOURNAL))
			return fail(err, "%s has been deleted meanwhile", task->name);
		TRY(task_refresh(task, err));
		if (task_state(task) == STATE_RUNNING && task_is_of_this_realm(task) &&
		    process_state(task->record.init))
			return 1;
		progress_wait(-1, clock_now() + LOOK_EVERY);
		TRY(signals_check(err));
	}
	return fail(err, "%s neither runs nor ends; see 'cordon ps'", task->name);
}

static int survey(struct taking *work, struct error *err)
{
	struct task *task = work->task;
	int is_running = await_task(task, err);

	TRY(is_running);
	work->is_running = is_running;
	TRY(work_recall(task, &work->worktree, err));
	TRY(worktree_check_source(&work->worktree, err));
	if (!work_may_exist(task))
		return fail(err, "%s has no work of its own to start from", task->name);
	if (task->record.slim)
		return fail(
			err,
			"%s is slimmed, and has no checkout; run 'cordon run --resume %s -- true' "
			"first",
			task->name, task->name);
	if (!is_running) {
		TRY(work_end_writers(task, err));
		work_undo_moves(task);
	}

	strings layers = work->worktree.underlay.layers;
	size_t merged = layers.count < LOWER_LAYERS_MOST ? 0 : layers.count - LAYERS_KEPT;

	work->merged.layers = (strings){ layers.items, merged };
	work->kept.layers =
		(strings){ layers.items ? layers.items + merged : NULL, layers.count - merged };
	if (!layers_hold(task->state, layers))
		return fail(err, "a layer on which the files of %s lie is gone", task->name);
	return 0;
}

static bool has_own_changes(const struct taking *work)
{
	const struct task_record *record = &work->task->record;

	return record->writable_root && (work->is_running || record->container);
}

/* An ended task's changes to an image may be gone, but not those that it was given. */
static int find_image(struct taking *work, const char **digest, struct error *err)
{
	const struct task *task = work->task;
	const char *own = has_own_changes(work) ? task->record.image_digest : NULL;

	*digest = work->worktree.underlay.image ?: own;
	if (own && !text_equal(own, *digest))
		return fail(err, "%s runs in another image than its snapshot has changes to",
			    task->name);
	if (!own && !underlay_folders(&work->merged, task->path, TASK_ROOT).count)
		return 0;

	const struct image_request request = { text_after(*digest, "folder:") ?: *digest,
					       PULL_NEVER };

	return image_obtain(task->state, request, &work->image, err);
}

static int copy_part(const struct taking *work, const char *part, const char *upper,
		     const char *bottom, struct error *err)
{
	const char *folder = work->task->path;
	strings own = CONCAT(ARGUMENTS(upper), underlay_folders(&work->merged, folder, part).items);
	const struct layer_copy copy = {
		.from = CONCAT(own.items, underlay_folders(&work->kept, folder, part).items,
			       ARGUMENTS(bottom)),
		.own = own.count,
		.to = path_join(work->layer, part),
		.bytes = work->bytes,
	};

	return layer_copy(&copy, err);
}

static int copy_plain(const struct taking *work, const char *name, bool links, struct error *err)
{
	return layer_copy(&(struct layer_copy){ .from = list_of(path_join(work->task->path, name)),
						.own = 1,
						.to = path_join(work->layer, name),
						.links = links,
						.bytes = work->bytes },
			  err);
}

/* init is not paused, and may be making a folder renamable. Otherwise it sleeps. */
static int pause_all(const struct task *task, struct error *err)
{
	const struct process_id init = task->record.init;
	int64_t deadline = clock_now() + MOVE_WAIT;

	TRY(pause_task(task->path, init.pid, &(pid_list){ 0 }, err));
	for (int quiet = 0; quiet < 2;
	     quiet = strchr("RD", process_state(init) ?: 'X') ? 0 : quiet + 1) {
		if (clock_now() > deadline)
			return fail(err, "its init does not come to rest");
		usleep(1000);
	}
	return 0;
}

/* In a child, with which the pause ends. */
static int copy_folders(const struct taking *work, struct error *err)
{
	SHOW_PROGRESS("copying the task's files");
	const struct task *task = work->task;
	const char *changes = path_join(image_root_changes(task->path), "upper");

	process_allow_many_files();
	if (work->is_running && pause_all(task, err) < 0) {
		err->code = EAGAIN;
		return fail_within(err, "cannot pause %s", task->name);
	}
	TRY(copy_part(work, TASK_WORKTREE, path_join(task->path, TASK_WORKTREE), NULL, err));
	TRY(copy_part(work, TASK_HOME, path_join(task->path, TASK_HOME), NULL, err));
	if (work->image.root)
		TRY(copy_part(work, TASK_ROOT,
			      has_own_changes(work) ? changes : path_join(work->layer, "none"),
			      work->image.root, err));
	TRY(copy_plain(work, "git", false, err));
	TRY(copy_plain(work, "origin", true, err));
	/* To a fork, what this task has changed would look untouched. */
	FOR_EACH_PART (part, &work->worktree)
		TRY(given_paths_write(path_moved(path_join(worktree_origin(part), GIVEN_PATHS),
						 task->path, work->layer),
				      given_paths_untouched(part), err));
	/* Its supervisor changes the folder once it has ended, and may delete it. */
	if (work->is_running && !process_state(task->record.init)) {
		error_set(err, STATUS_FAILED, 0, "%s ended while it was being copied", task->name);
		err->code = EAGAIN;
		return -1;
	}
	return 0;
}

static int scrub(const struct task *task, int layer, struct error *err)
{
	autoclose int connection = control_send(task, &(struct request){ REQUEST_SCRUB }, err);

	if (connection >= 0)
		channel_send_fds(connection, &layer, 1);
	if (connection >= 0 && control_hear(task, connection, REQUEST_SCRUB, err) == 0)
		return 0;
	err->code = err->code == ECONNREFUSED ? EAGAIN : err->code;
	return fail_within(err, "cannot search the copy of its home for secrets");
}

/* As the task's own home is when it ends. */
static int settle_home(const struct taking *work, struct error *err)
{
	autoclose int layer = open_directory(AT_FDCWD, work->layer);

	if (layer < 0)
		return fail_errno(err, "cannot open %s", work->layer);
	home_settle(layer, TASK_HOME, work->task->record.points, "the snapshot");
	home_settle_in_root(layer, work->task->record.root_home, (sought_list){ 0 });
	if (work->is_running && (work->task->record.sought.count || work->image.root))
		TRY(scrub(work->task, layer, err));
	unlinkat(layer, TASK_HOME, AT_REMOVEDIR);
	return 0;
}

/* Of a task that has ended. Its last change is past when this returns. */
static const char *stamp_of(const struct task *task)
{
	strings digests = list_of(task->record.run_id);
	int64_t changed = 0;

	FOR_EACH (name, text_words(TASK_WORKTREE " " TASK_HOME " git " TASK_ROOT "/upper")) {
		const struct tree_stamp stamp = tree_stamp(path_join(task->path, *name));

		APPEND(digests, stamp.digest);
		changed = stamp.changed > changed ? stamp.changed : changed;
	}
	file_clock_pass(task->path, changed);
	return sha256_of(text_join(digests, " "));
}

static bool find_earlier(const struct task *task, struct snapshot_record *record)
{
	FOR_EACH (earlier,
		  snapshots_read(task->state, snapshot_prefix(SNAPSHOT_FORK, task->name))) {
		if (text_same(earlier->stamp, record->stamp) &&
		    snapshot_hold(task->state, earlier)) {
			*record = *earlier;
			return true;
		}
	}
	return false;
}

/* Under a ref of its own, as the user may prune the commit that the task started from. */
static int pin(const struct state *state, const struct snapshot_record *record, bool pinned,
	       struct error *err)
{
	struct worktree worktree = { .folder = layer_path(state, record->layers.items[0]) };

	TRY(worktree_from_fact(record->worktree, &worktree, err));
	FOR_EACH_PART (part, &worktree)
		part->run_id = pool_format("snapshot-%s", record->layers.items[0]);
	return (pinned ? worktree_pin : worktree_unpin)(&worktree, err);
}

static int fill(struct taking *work, struct snapshot_record *record, struct error *err)
{
	const struct state *state = work->task->state;

	TRY(find_image(work, &record->image, err));
	work->bytes = child_share(sizeof *work->bytes);
	if (!work->bytes)
		return fail_errno(err, "cannot set memory aside");
	TRY(IN_CHILD("the copying", copy_folders(work, err), err));
	TRY(settle_home(work, err));
	record->bytes = *work->bytes;
	TRY(snapshot_publish(state, record, err));
	if (record->kind != SNAPSHOT_NAMED || pin(state, record, true, err) == 0)
		return 0;
	snapshot_remove(state, record->name, IGNORED);
	return -1;
}

static int attempt(struct task *task, const char *name, struct snapshot_record *record,
		   struct error *err)
{
	struct taking work = { .task = task };

	TRY(survey(&work, err));
	*record = (struct snapshot_record){
		.name = name ?: snapshot_new_name(SNAPSHOT_FORK, task->name),
		.kind = name ? SNAPSHOT_NAMED : SNAPSHOT_FORK,
		.worktree = task->record.worktree,
		.about = task->name,
		.stamp = name || work.is_running ? NULL : stamp_of(task),
		.sought = task->record.sought,
		.leaks = task->record.leaks,
	};
	if (record->stamp && find_earlier(task, record))
		return 0;

	const char *id = layer_begin(task->state, err);

	if (!id)
		return -1;
	work.layer = layer_path(task->state, id);
	record->layers = CONCAT(ARGUMENTS(id), work.kept.layers.items);
	record->work_layers =
		1 + MAX(work.worktree.underlay.work_layers - (int64_t)work.merged.layers.count, 0);
	if (fill(&work, record, err) == 0)
		return 0;
	layer_abandon(task->state, id);
	return -1;
}

int snapshot_take(struct task *task, const char *name, struct snapshot_record *record,
		  struct error *err)
{
	/* A process has one tracer, and so a task one pause. */
	autoclose int turn =
		snapshot_take_turn(task->state, task->name, "waiting for another snapshot", err);

	TRY(turn);
	for (int tries = 1; attempt(task, name, record, err) < 0; tries++) {
		if (err->code != EAGAIN || tries == PAUSE_TRIES)
			return -1;
		layers_release();
		progress_wait(-1, clock_now() + LOOK_EVERY);
	}
	return 0;
}

int snapshot_remove(const struct state *state, const char *name, struct error *err)
{
	struct snapshot_record record;
	int found = snapshot_read(state, name, &record, err);

	if (found < 0 && err->code == ENOENT)
		return -1;
	/* A source that is gone has no pin either. */
	if (found == 0 && record.kind == SNAPSHOT_NAMED)
		pin(state, &record, false, IGNORED);
	return snapshot_drop(state, name, err);
}
