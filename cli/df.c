/* cordon df: what the state folder holds, and how much of it `cordon prune` would free. */
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/commands.h"
#include "common/patterns.h"
#include "common/progress.h"
#include "common/table.h"
#include "common/trash.h"
#include "common/units.h"
#include "reaper/prune.h"
#include "store/cache_store.h"
#include "store/images/store.h"
#include "store/objects/repo_store.h"
#include "store/volumes.h"

#include <sys/stat.h>

enum { NOT_PRUNED = -1, BLOCK_BYTES = 512 };

/*
 * An entry is of the first kind that matches its path. A file with several names counts for the
 * first kind that has one, so a pack counts for its store and not for each task that borrows it.
 */
static const struct kind {
	const char *name;
	const char *patterns;
	int pruned_as;
	const char *about;
} kinds[] = {
	{ "objects", STORES_FOLDER " " STORES_FOLDER "/*", PRUNE_OBJECTS,
	  "copies of repositories' git objects" },
	{ "images", STORE " " STORE "/*", PRUNE_IMAGE, "cordon image ls" },
	{ "snapshots", SNAPSHOTS_FOLDER " " SNAPSHOTS_FOLDER "/*", PRUNE_SNAPSHOT,
	  "cordon snapshot ls" },
	{ "agents", CACHES_FOLDER "/*-state-* agents logins", NOT_PRUNED,
	  "agents' state and logins" },
	{ "caches", CACHES_FOLDER " " CACHES_FOLDER "/*", PRUNE_CACHE, "cordon cache" },
	{ "volumes", VOLUMES_FOLDER " " VOLUMES_FOLDER "/*", NOT_PRUNED,
	  "cordon docker volume ls" },
	{ "tasks", "tasks tasks/*", PRUNE_TASK, "cordon ps --all" },
	{ "trash", TRASH_FOLDER, NOT_PRUNED, "removed, and being deleted" },
	{ "log", "audit.*", NOT_PRUNED, "the audit log" },
	{ "reserve", "reserve", NOT_PRUNED, "room for saving work on a full disk" },
	{ "other", "*", NOT_PRUNED, "records, and the state of Slurm nodes" },
};

/* Each entry of these is listed by itself. */
static const char *const divided[] = {
	".",	      "tasks",		CACHES_FOLDER, STORES_FOLDER,  STORE,
	STORE_IMAGES, SNAPSHOTS_FOLDER, LAYERS_FOLDER, VOLUMES_FOLDER,
};

struct entry {
	const char *path;
	int64_t bytes;
};

struct usage {
	LIST(struct entry) entries;
	int64_t bytes;
	int64_t prunable;
};

struct settings {
	bool verbose;
	bool json;
};

static const struct option options[] = {
	{ "verbose", NULL, "list each task, cache, image and layer", option_set_switch,
	  offsetof(struct settings, verbose), .letter = 'v' },
	{ "json", NULL, "print JSON", option_set_switch, offsetof(struct settings, json) },
	{ 0 },
};

static size_t kind_of(const char *path)
{
	size_t kind = 0;

	while (kind + 1 < COUNT(kinds) && !name_matches(path, kinds[kind].patterns))
		kind++;
	return kind;
}

static void list_entries(const struct state *state, const char *path, struct usage usages[])
{
	struct usage *usage = &usages[kind_of(path)];
	struct stat about;

	if (!TEXT_AMONG(path, divided) ||
	    fstatat(state->folder, path, &about, AT_SYMLINK_NOFOLLOW) < 0 ||
	    !S_ISDIR(about.st_mode)) {
		APPEND(usage->entries, (struct entry){ .path = path });
		return;
	}
	usage->bytes += about.st_blocks * BLOCK_BYTES;
	FOR_EACH (name, names_in(state->folder, path))
		list_entries(state, text_equal(path, ".") ? *name : path_join(path, *name), usages);
}

static int largest_first(const void *left, const void *right)
{
	const struct entry *one = left;
	const struct entry *other = right;

	return (one->bytes < other->bytes) - (one->bytes > other->bytes);
}

static int measure(const struct state *state, struct usage usages[], struct usage *total,
		   struct error *err)
{
	SHOW_PROGRESS("measuring");
	struct pruning pruning = {
		.state = state, .dry = true, .only_room = true, .measures = true
	};
	autoendmeter struct meter meter = { 0 };

	TRY(prune(&pruning, err));
	list_entries(state, ".", usages);
	for (size_t i = 0; i < COUNT(kinds); i++) {
		FOR_EACH (entry, usages[i].entries) {
			entry->bytes = meter_add(&meter, state->folder, entry->path);
			usages[i].bytes += entry->bytes;
		}
		SORT(usages[i].entries, largest_first);
		FOR_EACH (item, pruning.items)
			if ((int)item->kind == kinds[i].pruned_as)
				usages[i].prunable += item->bytes;
		total->bytes += usages[i].bytes;
		total->prunable += usages[i].prunable;
	}
	return 0;
}

static json_t *describe(const struct usage *usage)
{
	return json_pack("{sI sI}", "bytes", (json_int_t)usage->bytes, "prunable",
			 (json_int_t)usage->prunable);
}

static void print_json(const struct state *state, const struct usage usages[],
		       const struct usage *total)
{
	json_auto_t *all = describe(total);
	json_t *by_kind = json_object();

	json_object_set_new(all, "folder", json_text(state->path));
	for (size_t i = 0; i < COUNT(kinds); i++) {
		json_t *kind = describe(&usages[i]);
		json_t *entries = json_array();

		FOR_EACH (entry, usages[i].entries)
			json_array_append_new(entries,
					      json_pack("{so sI}", "path", json_text(entry->path),
							"bytes", (json_int_t)entry->bytes));
		json_object_set_new(kind, "entries", entries);
		json_object_set_new(by_kind, kinds[i].name, kind);
	}
	json_object_set_new(all, "kinds", by_kind);
	json_print(all);
}

static void add_row(table *rows, const char *name, const struct usage *usage, const char *about)
{
	table_add(rows, ARGUMENTS(name, text_from_size(usage->bytes),
				  usage->prunable ? text_from_size(usage->prunable) : "-", about));
}

static void print_table(const struct state *state, const struct usage usages[],
			const struct usage *total, bool verbose)
{
	table rows = { 0 };

	table_add(&rows, ARGUMENTS("KIND", "SIZE", "PRUNABLE", "WHAT"));
	for (size_t i = 0; i < COUNT(kinds); i++) {
		add_row(&rows, kinds[i].name, &usages[i], kinds[i].about);
		FOR_EACH (entry, usages[i].entries)
			if (verbose && entry->bytes)
				table_add(&rows, ARGUMENTS("", text_from_size(entry->bytes), "",
							   pool_format("  %s", entry->path)));
	}
	add_row(&rows, "total", total, state->path);
	table_print(rows);
}

static int df_main(const char *const *words, struct error *err)
{
	struct usage usages[COUNT(kinds)] = { 0 };
	struct usage total = { 0 };
	struct settings settings = { 0 };
	struct state state;

	TRY(subcommand_parse(&subcommand_df, &settings, words, NULL, err));
	TRY(state_open(&state, err));
	TRY(measure(&state, usages, &total, err));
	if (settings.json)
		print_json(&state, usages, &total);
	else
		print_table(&state, usages, &total, settings.verbose);
	return 0;
}

const struct subcommand subcommand_df = {
	"df",
	"[--verbose] [--json]",
	"Show how much of the disk cordon takes, and for what",
	options,
	df_main,
};
