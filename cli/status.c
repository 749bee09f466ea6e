/* cordon status and cordon walls: how things stand. */
#include "cli/status.h"

#include "cli/commands.h"
#include "cli/drill/report.h"
#include "common/program.h"
#include "common/table.h"
#include "reaper/reaper.h"
#include "task/audit/health.h"
#include "task/listing.h"
#include "task/probing/drain.h"

/* Three passes missed. */
#define REAPER_LATE (3 * MINUTES(REAP_MINUTES))

static const struct option options[] = {
	{ "json", NULL, "print JSON", option_set_switch },
	{ 0 },
};

static bool is_older_than(const json_t *record, int64_t age)
{
	const char *stamp = json_get_text(record, "ts");
	int64_t then;

	return !stamp || !clock_from_stamp(stamp, &then) || clock_calendar() - then > age;
}

json_t *status_of_reaper(const struct state *state)
{
	json_auto_t *pass = state_load(state, LAST_PASS_FILE);

	return json_pack("{sO? sO? sb sb}", "last_pass", json_object_get(pass, "ts"), "troubles",
			 json_object_get(pass, "troubles"), "overdue",
			 is_older_than(pass, REAPER_LATE), "by_launch",
			 json_get_flag(pass, "by_launch"));
}

static json_t *survey(const struct state *state, json_t *tasks)
{
	json_auto_t *drain = drain_record(state);
	json_auto_t *drill = state_load(state, LAST_DRILL_FILE);

	return json_pack("{sb sO? so s{sO? sO? sb} s{so} sO}", "drained", drain != NULL, "drain",
			 drain, "reaper", status_of_reaper(state), "drill", "last",
			 json_object_get(drill, "ts"), "held", json_object_get(drill, "held"),
			 "overdue", is_older_than(drill, QUARTER), "log", "fault",
			 json_text(audit_health_fault(state)), "tasks", tasks);
}

static const char *describe_reaper(const json_t *reaper)
{
	const char *last = json_get_text(reaper, "last_pass");

	if (!last)
		return "has never run; 'cordon reap --install' sets up its timer";
	return pool_format(
		"last pass %s ago%s%s%s", listing_age(last),
		json_get_flag(reaper, "by_launch") ? ", started by a launch and not by a timer"
						   : "",
		json_get_number(reaper, "troubles", 0) ? ", with tasks that it could not reap" : "",
		json_get_flag(reaper, "overdue") ? "; overdue: see 'cordon reap --install'" : "");
}

static const char *describe_drill(const json_t *drill)
{
	const char *last = json_get_text(drill, "last");

	if (!last)
		return "none yet; run 'cordon drill'";
	return pool_format(
		"%.10s, %s%s", last, json_get_flag(drill, "held") ? "held" : "did not hold",
		json_get_flag(drill, "overdue") ? "; over a quarter old: run 'cordon drill'" : "");
}

static void print_status(const json_t *status)
{
	const json_t *tasks = json_object_get(status, "tasks");
	const char *fault = json_get_text(json_object_get(status, "log"), "fault");
	table rows = { 0 };

	table_add(&rows,
		  ARGUMENTS("queue",
			    json_get_flag(status, "drained")
				    ? pool_format("DRAINED because %s; see 'cordon resume'",
						  drain_cause(json_object_get(status, "drain")))
				    : "open"));
	table_add(&rows, ARGUMENTS("reaper", describe_reaper(json_object_get(status, "reaper"))));
	table_add(&rows, ARGUMENTS("drill", describe_drill(json_object_get(status, "drill"))));
	if (fault)
		table_add(&rows,
			  ARGUMENTS("log", pool_format("NOT WHOLE: %s; see 'cordon audit verify'",
						       fault)));
	table_add(&rows, ARGUMENTS("tasks", pool_format("%zu", json_array_size(tasks))));
	table_print(rows);
	if (json_array_size(tasks)) {
		putchar('\n');
		listing_print(tasks);
	}
}

static int status_main(const char *const *words, struct error *err)
{
	json_auto_t *tasks = json_array();
	struct state state;
	bool json = false;

	TRY(subcommand_parse(&subcommand_status, &json, words, NULL, err));
	TRY(state_open(&state, err));
	TRY(listing_gather(&state, false, tasks, err));

	json_auto_t *status = survey(&state, tasks);

	if (json)
		json_print(status);
	else
		print_status(status);
	return 0;
}

static int walls_main(const char *const *words, struct error *err)
{
	json_auto_t *entries = json_array();
	table rows = { 0 };
	struct state state;
	bool json = false;

	TRY(subcommand_parse(&subcommand_walls, &json, words, NULL, err));
	TRY(state_open(&state, err));

	json_auto_t *drill = state_load(&state, LAST_DRILL_FILE);

	table_add(&rows, ARGUMENTS("WALL", "BLOCKS", "LAST DRILL", "RESULT"));
	for (size_t i = 0; i < WALL_COUNT; i++) {
		const char *result = json_get_text(
			json_object_get(json_object_get(drill, "walls"), walls[i].name), "result");
		const char *when = result ? json_get_text(drill, "ts") : NULL;

		if (walls[i].is_occasional && !result)
			continue;

		json_array_append_new(entries, json_pack("{ss ss ss? ss?}", "name", walls[i].name,
							 "blocks", walls[i].blocks, "last_drill",
							 when, "result", result));
		table_add(&rows, ARGUMENTS(walls[i].name, walls[i].blocks,
					   when ? pool_format("%.10s", when) : "never",
					   result ? result : "-"));
	}
	if (json)
		json_print(entries);
	else
		table_print(rows);
	return 0;
}

const struct subcommand subcommand_status = {
	"status",
	"[--json]",
	"Show the drain, the reaper's last pass, the last drill and the tasks",
	options,
	status_main,
};

const struct subcommand subcommand_walls = {
	"walls", "[--json]", "List the walls, and how each did in the last drill",
	options, walls_main,
};
