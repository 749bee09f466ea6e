/* The order of `cordon prune`, and what it takes of all that tasks share. */
#include "reaper/prune.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "common/trash.h"
#include "store/cache.h"
#include "store/cache_store.h"
#include "store/images/digest.h"
#include "store/images/upkeep.h"
#include "store/objects/layers.h"
#include "store/objects/repo_store.h"
#include "store/snapshots/snapshot.h"
#include "task/snapshots/collect.h"

int64_t prune_measure(struct pruning *pruning, int folder, const char *path)
{
	return pruning->measures ? meter_add(&pruning->meter, folder, path) : 0;
}

void prune_report(struct pruning *pruning, struct pruned item, int result, const struct error *err)
{
	if (result >= 0) {
		APPEND(pruning->items, item);
		return;
	}
	complain("%s: %s", item.name, err->text);
	pruning->troubles++;
}

static bool has(strings list, const char *text)
{
	return texts_contain(list.items, list.count, text);
}

static struct pruned doomed(enum prune_kind kind, const char *name, const char *why)
{
	return (struct pruned){ .kind = kind, .name = name, .action = PRUNE_DELETE, .why = why };
}

/* By a launch, which has yet to name it in its journal. */
static bool is_held(const struct pruning *pruning, const char *layer)
{
	autoclose int lock = layer_seize(pruning->state, layer);

	return lock < 0;
}

/* It then counts as needed, so that it is measured once. */
static int64_t measure_layer(struct pruning *pruning, const char *layer)
{
	if (has(pruning->layers, layer))
		return 0;
	APPEND(pruning->layers, layer);
	return prune_measure(pruning, AT_FDCWD, layer_path(pruning->state, layer));
}

/* To drop one that something lies on would cost the next launch time, and free nothing. */
static bool snapshot_stays(const struct pruning *pruning, const struct snapshot_record *record)
{
	return (record->kind != SNAPSHOT_SETUP && record->kind != SNAPSHOT_COPY) ||
	       has(pruning->layers, record->layers.items[0]) ||
	       is_held(pruning, record->layers.items[0]);
}

static void add_needs(struct pruning *pruning, const struct snapshot_record *record,
		      strings *caches)
{
	struct worktree made_from = { .folder = record->name };

	strings_extend(&pruning->layers, record->layers.items);
	strings_extend(caches, record->caches.items);
	if (record->image)
		APPEND(pruning->images, record->image);
	if (worktree_from_fact(record->worktree, &made_from, IGNORED) == 0)
		FOR_EACH_PART (part, &made_from)
			APPEND(pruning->stores, repo_store_of(pruning->state, part).path);
}

/* `caches` gets the names of those that a set-up which stays may have filled for its tasks. */
static void prune_snapshots(struct pruning *pruning, strings *caches)
{
	const struct state *state = pruning->state;
	snapshot_records all = snapshots_read(state, "");
	snapshot_records going = { 0 };
	struct error err;

	pruning->needs_are_unknown |= all.count != snapshot_names(state, "").count;
	/* The latest first, so that one which stays comes before those that it lies on. */
	FOR_EACH (record, all)
		if (pruning->needs_are_unknown || snapshot_stays(pruning, record))
			add_needs(pruning, record, caches);
		else
			APPEND(going, *record);
	if (pruning->needs_are_unknown)
		return;
	FOR_EACH (record, going) {
		struct pruned item = doomed(PRUNE_SNAPSHOT, record->name, record->about ?: "");

		FOR_EACH (layer, record->layers)
			item.bytes += measure_layer(pruning, *layer);
		prune_report(pruning, item,
			     pruning->dry ? 0 : snapshot_drop(state, record->name, &err), &err);
	}
	FOR_EACH (layer, names_in(state->folder, LAYERS_FOLDER)) {
		if (has(pruning->layers, *layer) || is_held(pruning, *layer))
			continue;

		struct pruned item = doomed(PRUNE_SNAPSHOT, *layer, "a layer that nothing lies on");

		item.bytes = measure_layer(pruning, *layer);
		APPEND(pruning->items, item);
	}
	if (!pruning->dry)
		layers_collect(state);
}

static int prune_caches(struct pruning *pruning, strings needed, struct error *err)
{
	const struct state *state = pruning->state;
	stored_caches caches = { 0 };

	TRY(cache_store_list(state, &caches, err));
	FOR_EACH (cache, caches) {
		const struct cache *kind = cache_known(cache->name);
		struct pruned item = doomed(PRUNE_CACHE, cache->name, cache->repository);

		/* A folder that the user has named may hold anything, a login too. */
		if (!kind || kind->is_state || has(needed, cache->name) ||
		    cache_store_is_in_use(state, cache))
			continue;
		item.bytes = prune_measure(pruning, state->folder,
					   path_join(CACHES_FOLDER, cache->folder));
		prune_report(pruning, item, pruning->dry ? 0 : cache_store_clear(state, cache, err),
			     err);
	}
	return pruning->dry ? 0 : cache_store_sweep(state, err);
}

/* One that has a name may be from an archive or a tag that is gone by now. */
static int prune_images(struct pruning *pruning, struct error *err)
{
	const struct state *state = pruning->state;
	stored_images images = { 0 };

	TRY(images_list(state, &images, err));
	FOR_EACH (image, images) {
		struct pruned item =
			doomed(PRUNE_IMAGE, digest_short(image->digest), "nothing names it");

		if (image_is_named(image) || has(pruning->images, image->digest) ||
		    image_is_in_use(state, image->digest))
			continue;
		item.bytes = prune_measure(pruning, state->folder, store_image_path(image->digest));
		prune_report(pruning, item,
			     pruning->dry ? 0 : image_remove(state, image->digest, err), err);
	}
	return 0;
}

static void prune_stores(struct pruning *pruning)
{
	const char *folder = path_join(pruning->state->path, STORES_FOLDER);

	FOR_EACH (name, names_in(AT_FDCWD, folder)) {
		const char *path = path_join(folder, *name);
		struct layers layers;

		if (has(pruning->stores, path))
			continue;
		layers_read(path, false, &layers);

		struct pruned item = doomed(PRUNE_OBJECTS, pool_slice(*name, strnlen(*name, 12)),
					    layers.source ?: "");

		item.bytes = prune_measure(pruning, AT_FDCWD, path);
		if (repo_store_remove(path, pruning->dry))
			APPEND(pruning->items, item);
	}
}

static int prune_shared(struct pruning *pruning, struct error *err)
{
	strings caches = { 0 };

	prune_snapshots(pruning, &caches);
	if (pruning->needs_are_unknown) {
		if (!pruning->only_room)
			say("all that tasks share stays, as a task or a snapshot is just being "
			    "made, or cannot be read");
		return 0;
	}
	TRY(prune_caches(pruning, caches, err));
	TRY(prune_images(pruning, err));
	prune_stores(pruning);
	return 0;
}

int prune(struct pruning *pruning, struct error *err)
{
	pruning->meter = (struct meter){ .of_freed = true };

	int result = prune_tasks(pruning, err);

	if (result == 0 && !pruning->only_room)
		prune_branches(pruning);
	if (result == 0 && !pruning->only_tasks)
		result = prune_shared(pruning, err);
	meter_end(&pruning->meter);
	if (!pruning->dry)
		trash_empty_later(pruning->state);
	return result;
}
