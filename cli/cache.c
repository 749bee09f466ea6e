/* cordon cache: lists what --cache and --profile have kept, and clears it. */
#include "base/clock.h"
#include "base/say.h"
#include "base/text.h"
#include "cli/commands.h"
#include "common/table.h"
#include "common/units.h"
#include "policy/plan/workspace.h"
#include "store/cache_store.h"
#include "store/snapshots/snapshot.h"

static const struct option clear_options[] = {
	{ "all", NULL, "those of every repository, and not only of this one", option_set_switch },
	{ 0 },
};

static int list_main(const char *const *words, struct error *err)
{
	json_auto_t *entries = json_array();
	stored_caches caches = { 0 };
	table rows = { 0 };
	struct state state;
	bool json = false;

	TRY(subcommand_parse(&subcommand_cache, &json, words, NULL, err));
	TRY(state_open(&state, err));
	TRY(cache_store_list(&state, &caches, err));
	table_add(&rows, ARGUMENTS("NAME", "SIZE", "USED", "REPOSITORY"));
	FOR_EACH (cache, caches) {
		int64_t bytes = cache_store_bytes(&state, cache);
		const char *used = pool_copy(clock_stamp(cache->used).text);

		table_add(&rows,
			  ARGUMENTS(cache->name, text_from_size(bytes), used, cache->repository));
		json_array_append_new(entries,
				      json_pack("{so sI ss so}", "name", json_text(cache->name),
						"bytes", (json_int_t)bytes, "used", used,
						"repository", json_text(cache->repository)));
	}
	if (json)
		json_print(entries);
	else
		table_print(rows);
	return 0;
}

/* What a task that is started here goes by, with a worktree or in place. */
static int find_repositories(strings *found, struct error *err)
{
	struct worktree worktree = { 0 };
	struct in_place place;

	if (!caller()->directory)
		return fail(err, "the current folder is gone; change to one that exists");
	if (repository_find(&worktree.source, err) == 0)
		APPEND(*found, workspace_identity((struct workspace){ .worktree = &worktree }));
	if (in_place_find(&place, err) == 0)
		APPEND(*found, workspace_identity((struct workspace){ .in_place = &place }));
	strings_sort_unique(found);
	return found->count ? 0 : fail(err, "this is no project's folder; go to one, or add --all");
}

static int choose(stored_caches stored, strings names, bool all, stored_caches *chosen,
		  struct error *err)
{
	strings repositories = { 0 };
	strings met = { 0 };

	if (!all)
		TRY(find_repositories(&repositories, err));
	strings_sort_unique(&names);
	FOR_EACH (cache, stored) {
		const struct cache *kind = cache_known(cache->name);

		if (!all && !strings_contain(repositories, cache->repository))
			continue;
		APPEND(met, cache->name);
		if (names.count ? strings_contain(names, cache->name) : !(kind && kind->is_state))
			APPEND(*chosen, *cache);
		else if (!names.count)
			say("kept %s, which can hold a login; name it to clear it", cache->name);
	}
	FOR_EACH (name, names)
		if (!texts_contain(met.items, met.count, *name))
			return fail(err, "there is no cache '%.200s'%s; 'cordon cache' lists them",
				    *name, all ? "" : " of this repository");
	return 0;
}

static int clear_main(const char *const *words, struct error *err)
{
	stored_caches stored = { 0 };
	stored_caches chosen = { 0 };
	strings names = { 0 };
	struct state state;
	bool all = false;
	int status = 0;

	TRY(subcommand_parse_task(&subcommand_cache_clear, &all, words, 0, SIZE_MAX, &names, err));
	TRY(state_open(&state, err));
	TRY(cache_store_list(&state, &stored, err));
	TRY(choose(stored, names, all, &chosen, err));
	if (!chosen.count)
		say("there is no cache to clear%s", all ? "" : " for this repository");
	FOR_EACH (cache, chosen) {
		if (cache_store_clear(&state, cache, err) == 0) {
			snapshots_drop_with_cache(&state, cache->name);
			say("cleared %s of %s", cache->name, cache->repository);
		} else {
			complain_of(err);
			status = STATUS_FAILED;
		}
	}
	TRY(cache_store_sweep(&state, err));
	return status;
}

const struct subcommand subcommand_cache = {
	"cache",   "[--json]", "List what --cache and --profile have kept", json_array_options,
	list_main,
};

const struct subcommand subcommand_cache_clear = {
	"cache clear", "[--all] [NAME...]", "Delete this repository's caches",
	clear_options, clear_main,
};
