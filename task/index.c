#include "task/index.h"

#include "base/clock.h"
#include "base/text.h"
#include "task/containers/container.h"
#include "task/listing.h"

#include <fcntl.h>
#include <sys/stat.h>

/* Reading that many journals costs less than writing the index. */
enum { CHANGES_TOLERATED = 32 };

/* The fields of a task's row in the index. */
enum { STAMP, RUN_ID, DUE, PARTIAL, PLACE, LEFT_SOMETHING };

static const char *stamp_journal(const struct state *state, const char *name)
{
	struct stat about;

	if (fstatat(state->tasks, pool_format("%s/" TASK_JOURNAL, name), &about,
		    AT_SYMLINK_NOFOLLOW) < 0)
		return NULL;
	return pool_format("%llx-%llx-%llx.%lx", (unsigned long long)about.st_ino,
			   (unsigned long long)about.st_size,
			   (unsigned long long)about.st_mtim.tv_sec,
			   (unsigned long)about.st_mtim.tv_nsec);
}

static bool recall(const json_t *row, const char *stamp, struct task_entry *entry)
{
	const char *known = json_string_value(json_array_get(row, STAMP));
	const char *run_id = json_string_value(json_array_get(row, RUN_ID));
	const json_t *due = json_array_get(row, DUE);
	const char *place = json_string_value(json_array_get(row, PLACE));

	if (!text_same(known, stamp) || !run_id || !place || !json_is_integer(due))
		return false;
	*entry = (struct task_entry){ entry->name,
				      pool_copy(run_id),
				      true,
				      json_is_true(json_array_get(row, PARTIAL)),
				      json_integer_value(due),
				      text_decode(place),
				      json_is_true(json_array_get(row, LEFT_SOMETHING)) };
	return true;
}

/* One that cannot be read is not settled, and so is reported by whoever opens it next. */
static void read_entry(const struct state *state, struct task_entry *entry)
{
	autoclosetask struct task task = TASK_CLOSED;

	if (task_open(state, entry->name, &task, IGNORED) < 0)
		return;
	entry->run_id = task.record.run_id ?: "";
	entry->is_partial = task_work(&task) == WORK_PARTIAL;
	entry->is_settled = entry->run_id[0] && !task_awaits_saving(&task) &&
			    task.record.finished && !container_is_restarting(&task.record) &&
			    clock_from_stamp(task.record.finished, &entry->due);
	if (__builtin_add_overflow(entry->due, task_rest(&task), &entry->due))
		entry->due = NO_DEADLINE;
	if (!entry->is_settled)
		return;

	const struct worktree *worktree = listing_worktree(&task);

	entry->place = listing_place(&task.record, worktree);
	entry->has_left_something = listing_has_work(&task.record, worktree) ||
				    task.record.output.count ||
				    (task.record.tty && task_has_worktree(&task));
}

/* Returns whether the index had it already. `rows` gets it if it is settled. */
static bool fill_entry(const struct state *state, const json_t *known, json_t *rows,
		       struct task_entry *entry)
{
	json_t *row = json_object_get(known, entry->name);
	/* Before it is read, so that a line that comes in between spoils the stamp. */
	const char *stamp = stamp_journal(state, entry->name);

	if (stamp && recall(row, stamp, entry))
		return json_object_set(rows, entry->name, row) == 0;
	read_entry(state, entry);
	if (stamp && entry->is_settled)
		json_object_set_new(rows, entry->name,
				    json_pack("[ss I b sb]", stamp, entry->run_id,
					      (json_int_t)entry->due, entry->is_partial,
					      text_encode(entry->place),
					      entry->has_left_something));
	return false;
}

int task_index_list(const struct state *state, bool may_store, task_entries *entries,
		    struct error *err)
{
	json_auto_t *index = state_load(state, TASK_INDEX_FILE);
	const json_t *known = json_get_number(index, "format", 0) == STORED_FORMAT
				      ? json_object_get(index, "tasks")
				      : NULL;
	json_auto_t *rows = json_object();
	strings names = { 0 };
	size_t unchanged = 0;

	TRY(task_names(state, &names, err));
	FOR_EACH (name, names) {
		struct task_entry entry = { *name, "" };

		unchanged += fill_entry(state, known, rows, &entry);
		APPEND(*entries, entry);
	}
	if (may_store &&
	    json_object_size(known) + json_object_size(rows) - 2 * unchanged > CHANGES_TOLERATED)
		state_store(state, TASK_INDEX_FILE, json_pack("{sO}", "tasks", rows), IGNORED);
	return 0;
}
