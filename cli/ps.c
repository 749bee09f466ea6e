/* cordon ps: lists tasks. */
#include "cli/commands.h"
#include "task/listing.h"

struct settings {
	bool all;
	bool json;
};

static const struct option options[] = {
	{ "all", NULL, "list finished tasks too", option_set_switch, offsetof(struct settings, all),
	  .letter = 'a' },
	{ "json", NULL, "print a JSON array", option_set_switch, offsetof(struct settings, json) },
	{ 0 },
};

static int ps_main(const char *const *words, struct error *err)
{
	struct settings settings = { 0 };
	task_rows rows = { 0 };
	struct state state;

	TRY(subcommand_parse(&subcommand_ps, &settings, words, NULL, err));
	TRY(state_open(&state, err));
	TRY(listing_gather(&state, settings.all, &rows, err));

	json_auto_t *entries = settings.json ? listing_json(rows) : NULL;

	if (settings.json)
		json_print(entries);
	else
		listing_print(rows);
	return 0;
}

const struct subcommand subcommand_ps = {
	"ps",	 "[--all] [--json]", "List the tasks that are running or need attention", options,
	ps_main,
};
