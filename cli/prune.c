/* cordon prune: removes what is merged or can be made again. */
#include "reaper/prune.h"
#include "base/say.h"
#include "base/text.h"
#include "cli/commands.h"
#include "common/table.h"
#include "common/units.h"
#include "task/summary.h"

struct settings {
	struct pruning pruning;
	bool json;
};

#define FIELD(name) .offset = offsetof(struct settings, name)

static const struct option options[] = {
	{ "dry-run", NULL, "say what would go and how much that frees, and change nothing",
	  option_set_switch, FIELD(pruning.dry) },
	{ "tasks", NULL, "only tasks and branches; keep set-ups, caches, images and objects",
	  option_set_switch, FIELD(pruning.only_tasks) },
	{ "json", NULL, "print a JSON array", option_set_switch, FIELD(json) },
	{ 0 },
};

static const char *const kinds[] = {
	[PRUNE_TASK] = "task",	 [PRUNE_BRANCH] = "branch", [PRUNE_SNAPSHOT] = "snapshot",
	[PRUNE_CACHE] = "cache", [PRUNE_IMAGE] = "image",   [PRUNE_OBJECTS] = "objects",
};

static const char *const actions[] = {
	[PRUNE_KEEP] = "keep", [PRUNE_TRIM] = "trim", [PRUNE_DELETE] = "delete"
};

static void print_json(const struct pruning *pruning)
{
	json_auto_t *items = json_array();

	FOR_EACH (item, pruning->items)
		json_array_append_new(
			items,
			json_pack("{ss so ss so so? so so}", "kind", kinds[item->kind], "name",
				  json_text(item->name), "action", actions[item->action], "why",
				  json_text(item->why), "bytes",
				  pruning->measures ? json_integer(item->bytes) : NULL, "refs",
				  json_texts(item->refs.items), "output",
				  json_texts(item->output.items)));
	json_print(items);
}

static const char *describe(const struct pruned *item)
{
	if (item->action == PRUNE_TRIM)
		return "only what is rebuildable in it";
	return pool_format("%.200s%s%s%s%s", item->why, item->refs.count ? "; with " : "",
			   summary_list(item->refs), item->output.count ? "; its output: " : "",
			   summary_list(item->output));
}

static void print_table(const struct pruning *pruning)
{
	table rows = { 0 };
	strings kept = { 0 };
	int64_t bytes = 0;

	table_add(&rows, ARGUMENTS("ACTION", "KIND", "NAME", "DETAILS"));
	FOR_EACH (item, pruning->items) {
		bytes += item->bytes;
		if (item->action != PRUNE_DELETE)
			APPEND(kept, pool_format("%s (%s)", item->name, item->why));
		if (item->action != PRUNE_KEEP)
			table_add(&rows, ARGUMENTS(actions[item->action], kinds[item->kind],
						   item->name, describe(item)));
	}
	if (rows.count > 1)
		table_print(rows);
	fflush(stdout);
	if (kept.count)
		say("%s %s", pruning->dry ? "would keep" : "kept", summary_list(kept));
	if (rows.count == 1)
		say("there is nothing to prune");
	else if (pruning->dry)
		say("that would free %s; nothing was removed", text_from_size(bytes));
}

static int prune_main(const char *const *words, struct error *err)
{
	struct state state;
	struct settings settings = { .pruning.state = &state };
	struct pruning *pruning = &settings.pruning;

	TRY(subcommand_parse(&subcommand_prune, &settings, words, NULL, err));
	TRY(state_open(&state, err));
	/* The real one is to return at once, however many files there are. */
	pruning->measures = pruning->dry;

	int result = prune(pruning, err);

	(settings.json ? print_json : print_table)(pruning);
	return result < 0 ? -1 : pruning->troubles ? STATUS_FAILED : 0;
}

const struct subcommand subcommand_prune = {
	"prune",
	"[--dry-run] [--tasks] [--json]",
	"Remove what is merged or can be made again",
	options,
	prune_main,
	.examples = "cordon prune --dry-run\twhat would go, and how much room that makes",
};
