#include "task/snapshots/collect.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "common/remove.h"
#include "common/trash.h"
#include "mounts/overlay.h"
#include "task/snapshots/setup_reuse.h"
#include "task/work/work.h"
#include "worktree/lists.h"

#define UNUSED_FOR DAYS(7)
/* Beyond the few of a repository that were used last. */
#define OUTRANKED_FOR DAYS(1)

enum { RANKS = 4, SEIZED_MOST = 200 };

static size_t rank_of(const struct snapshot_record *record, snapshot_records all)
{
	const char *top = json_peek_text(record->worktree, "top");
	size_t later = 0;

	FOR_EACH (other, all)
		later += other->kind == record->kind && other->used > record->used &&
			 text_equal(json_peek_text(other->worktree, "top"), top);
	return later;
}

static bool has_lost_its_source(const struct snapshot_record *record)
{
	struct worktree made_from = { .folder = record->name };
	struct error err;

	return worktree_from_fact(record->worktree, &made_from, &err) < 0 ||
	       (worktree_check_source(&made_from, &err) < 0 && (err.code == ENOENT || !err.code));
}

static bool is_due(const struct snapshot_record *record, snapshot_records all)
{
	int64_t unused = clock_calendar() - record->used;

	if (record->kind == SNAPSHOT_NAMED || record->kind == SNAPSHOT_FORK)
		return record->kind == SNAPSHOT_FORK;
	return unused > UNUSED_FOR || (unused > OUTRANKED_FOR && rank_of(record, all) >= RANKS) ||
	       has_lost_its_source(record) ||
	       (record->kind == SNAPSHOT_SETUP && setup_is_merged(record));
}

void snapshots_expire(const struct state *state)
{
	snapshot_records all = snapshots_read(state, "");

	FOR_EACH (record, all)
		if (is_due(record, all))
			snapshot_drop(state, record->name, IGNORED);
}

/* These return false if there is no telling. */
static bool add_needs_of_snapshots(const struct state *state, strings *needed)
{
	struct snapshot_record record;
	struct error err;

	FOR_EACH (name, snapshot_names(state, "")) {
		if (snapshot_read(state, *name, &record, &err) == 0)
			strings_extend(needed, record.layers.items);
		else if (err.code != ENOENT)
			return false;
	}
	strings_sort_unique(needed);
	return true;
}

static bool add_needs_of_tasks(const struct state *state, strings *needed)
{
	strings names = { 0 };
	struct error err;

	if (task_names(state, &names, &err) < 0)
		return false;
	FOR_EACH (name, names) {
		autoclosetask struct task task = TASK_CLOSED;

		if (task_open(state, *name, &task, &err) < 0
			    ? err.code != ENOENT
			    : !task.record.run_id && file_exists(task.folder, OVERLAY_WORK))
			return false;
		strings_extend(needed, work_underlay(&task).layers.items);
	}
	strings_sort_unique(needed);
	return true;
}

/* A task has its own copy of what else a layer holds. */
static void trim(const char *layer)
{
	FOR_EACH (name, text_words("git origin " LAYER_START))
		remove_tree(AT_FDCWD, path_join(layer, *name));
}

/* Whoever makes a record or a task holds the layers until it names them, so we look again. */
static void collect(const struct state *state, strings ids)
{
	int locks[SEIZED_MOST];
	strings of_snapshots = { 0 };
	strings of_tasks = { 0 };

	for (size_t i = 0; i < ids.count; i++)
		locks[i] = layer_seize(state, ids.items[i]);

	bool is_known = add_needs_of_snapshots(state, &of_snapshots) &&
			add_needs_of_tasks(state, &of_tasks);

	for (size_t i = 0; i < ids.count; i++) {
		autoclose int lock = locks[i];
		const char *layer = layer_path(state, ids.items[i]);

		if (!is_known || lock < 0 || strings_contain(of_snapshots, ids.items[i]))
			continue;
		if (strings_contain(of_tasks, ids.items[i]))
			trim(layer);
		else if (trash_remove(state, AT_FDCWD, layer) < 0)
			complain("cannot delete %s: %s", layer, strerror(errno));
	}
}

void layers_collect(const struct state *state)
{
	strings needed = { 0 };

	if (!add_needs_of_snapshots(state, &needed))
		return;

	strings ids = list_without(names_in(state->folder, LAYERS_FOLDER), needed);

	for (size_t first = 0; first < ids.count; first += SEIZED_MOST) {
		size_t left = ids.count - first;

		collect(state,
			(strings){ ids.items + first, left < SEIZED_MOST ? left : SEIZED_MOST });
	}
}
