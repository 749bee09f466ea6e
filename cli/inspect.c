/* cordon inspect: all that is known of some tasks. */
#include "cli/commands.h"
#include "task/listing.h"

static const struct option options[] = {
	{ "json", NULL, "print JSON, as it does anyway", option_set_switch },
	{ 0 },
};

static int inspect_main(const char *const *words, struct error *err)
{
	json_auto_t *entries = json_array();
	task_rows rows = { 0 };
	strings names = { 0 };
	struct state state;
	bool json;

	TRY(subcommand_parse_task(&subcommand_inspect, &json, words, 1, SIZE_MAX, &names, err));
	TRY(state_open(&state, err));
	listing_find(&state, names, &rows);
	listing_assess(rows);
	FOR_EACH (row, rows)
		json_array_append_new(entries, listing_details(row));
	json_print(entries);
	return rows.count == names.count ? 0 : STATUS_FAILED;
}

const struct subcommand subcommand_inspect = {
	"inspect", "TASK...",	 "Print tasks' state, policy, limits and usage as JSON",
	options,   inspect_main,
};
