#include "task/snapshots/large_copies.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/file_clock.h"
#include "common/progress.h"
#include "common/sha256.h"
#include "store/snapshots/snapshot.h"
#include "store/snapshots/tree_stamp.h"
#include "task/snapshots/method.h"
#include "worktree/host/carry.h"
#include "worktree/host/copies.h"
#include "worktree/host/copy.h"
#include "worktree/lists.h"

/* A folder with less is as quickly copied as an overlay is mounted and taken down. */
enum { ENTRIES_LEAST = 200, BYTES_LEAST = 16 << 20 };

struct folder {
	const char *path;
	struct tree_stamp stamp;
};

typedef LIST(struct folder) folder_list;

/* Whether the commit has nothing at that host path, and nothing but folders on the way to it. */
static bool leaves_room(const struct worktree *part, const char *commit, const char *path)
{
	const char *top = part->source.top;
	strings words = CONCAT(ARGUMENTS("--literal-pathspecs", "ls-tree", "-z", commit, "--"));
	strings entries = { 0 };

	if (!commit)
		return true;
	for (const char *above = path; path_beneath(above, top); above = path_parent(above))
		APPEND(words, path_below(above, top) + 1);
	if (repository_list(repository_git_reading(&part->source, words.items), '\0', &entries,
			    IGNORED) < 0)
		return false;
	FOR_EACH (entry, entries) {
		const char *taken = path_join(top, entry_path(*entry));

		if (text_after(*entry, "040000 ") ? text_equal(taken, path)
						  : path_within(path, taken))
			return false;
	}
	return true;
}

static int larger_first(const void *left, const void *right)
{
	const struct folder *one = left;
	const struct folder *other = right;

	return one->stamp.entries != other->stamp.entries
		       ? (one->stamp.entries < other->stamp.entries ? 1 : -1)
		       : strcmp(one->path, other->path);
}

/* What is not ignored is work, and git's own writing must not meet a layer's. */
static folder_list find_large(const struct worktree *worktree, const struct checkout_start *start)
{
	SHOW_PROGRESS("looking at what is to be copied");
	folder_list large = { 0 };

	FOR_EACH (path, start->copies) {
		const struct worktree *part = worktree_part_with(worktree, *path);
		const struct worktree *found = worktree_part(start->made_from, part->number);

		if (!S_ISDIR(file_mode(AT_FDCWD, *path, AT_SYMLINK_NOFOLLOW)) ||
		    !carry_is_ignored(*path, start->ignored))
			continue;

		const struct tree_stamp stamp = tree_stamp(*path);

		if ((stamp.entries >= ENTRIES_LEAST || stamp.bytes >= BYTES_LEAST) &&
		    leaves_room(part, part->base, *path) &&
		    (!found || text_same(found->base, part->base) ||
		     leaves_room(part, found->base, *path)))
			APPEND(large, (struct folder){ *path, stamp });
	}
	SORT(large, larger_first);
	return large;
}

struct group {
	strings paths;
	const char *key;
	struct snapshot_record record;
	int64_t changed;
};

static struct group describe(const struct worktree *worktree, const struct checkout_start *start,
			     folder_list folders)
{
	struct group group = { .record.kind = SNAPSHOT_COPY };
	strings names = { 0 };
	strings facts = { 0 };

	FOR_EACH (folder, folders) {
		const struct worktree *part = worktree_part_with(worktree, folder->path);

		APPEND(group.paths, folder->path);
		APPEND(names, path_below(folder->path, worktree->source.top) + 1);
		APPEND(facts, pool_format("%s %zu %u", folder->stamp.digest, part->number,
					  part->source.owner.uid));
		group.record.bytes += folder->stamp.bytes;
		group.changed = folder->stamp.changed > group.changed ? folder->stamp.changed
								      : group.changed;
	}

	strings lines = CONCAT(ARGUMENTS(worktree->source.top), strings_sorted(names).items);

	FOR_EACH (path, strings_sorted(start->withheld))
		if (path_within_any(*path, group.paths))
			APPEND(lines, *path);
	group.key = text_join(strings_map(lines, text_encode), "\n");
	group.record.about = text_join(names, ", ");
	group.record.stamp = sha256_of(text_join(facts, " "));
	return group;
}

static bool find_layer(const struct state *state, struct group *group)
{
	FOR_EACH (record, snapshots_read(state, snapshot_prefix(SNAPSHOT_COPY, group->key))) {
		if (text_same(record->stamp, group->record.stamp) && snapshot_hold(state, record)) {
			group->record = *record;
			return true;
		}
	}
	return false;
}

static int fill_layer(const struct worktree *worktree, const struct checkout_start *start,
		      const struct group *group, const char *layer, struct error *err)
{
	SHOW_PROGRESS("copying, once for the tasks that follow");
	const char *top = path_join(layer, TASK_WORKTREE);

	if (mkdir(top, 0755) < 0)
		return fail_errno(err, "cannot make %s", top);
	file_clock_pass(layer, group->changed);
	FOR_EACH (path, group->paths)
		if (carry_path(worktree, *path, top, start->withheld, &(struct timespec){ 0 },
			       err) < 0)
			return fail_within(err, "--copy '%s'", *path);
	return copies_record(worktree, group->paths, layer, err);
}

static int provide(const struct state *state, const struct worktree *worktree,
		   const struct checkout_start *start, struct group *group, struct error *err)
{
	if (find_layer(state, group))
		return 0;

	autoclose int turn =
		snapshot_take_turn(state, group->key, "waiting for another launch's copy", err);

	TRY(turn);
	if (find_layer(state, group))
		return 0;
	FOR_EACH (name, snapshot_names(state, snapshot_prefix(SNAPSHOT_COPY, group->key)))
		TRY(snapshot_drop(state, *name, err));

	const char *id = layer_begin(state, err);

	if (!id)
		return -1;

	json_auto_t *fact = worktree_fact(worktree);

	group->record.name = snapshot_new_name(SNAPSHOT_COPY, group->key);
	group->record.layers = list_of(id);
	group->record.worktree = fact;
	if (fill_layer(worktree, start, group, layer_path(state, id), err) == 0 &&
	    snapshot_publish(state, &group->record, err) == 0)
		return 0;
	layer_abandon(state, id);
	return -1;
}

int large_copies_share(const struct state *state, struct worktree *worktree,
		       struct checkout_start *start, struct error *err)
{
	struct underlay *underlay = &worktree->underlay;
	folder_list large = find_large(worktree, start);

	if (!large.count || !overlay_is_possible(state))
		return 0;
	/* Each of the largest has its own, so that a change to one does not cost a copy of all. */
	for (size_t i = 0; i < large.count && i < COPY_LAYERS_MOST; i++) {
		const folder_list own = { large.items + i,
					  i + 1 < COPY_LAYERS_MOST ? 1 : large.count - i };
		struct group group = describe(worktree, start, own);

		TRY(provide(state, worktree, start, &group, err));
		underlay->layers = CONCAT(group.record.layers.items, underlay->layers.items);
		APPEND(start->copy_layers, layer_path(state, group.record.layers.items[0]));
	}
	FOR_EACH (folder, large) {
		APPEND(start->in_layers, folder->path);
		if (time_is_before(start->newest, folder->stamp.newest))
			start->newest = folder->stamp.newest;
	}
	strings_sort_unique(&start->in_layers);
	return 0;
}
