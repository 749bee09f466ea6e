/* cordon status and cordon walls: how things stand. */
#include "cli/status.h"

#include "base/spawn.h"
#include "cli/commands.h"
#include "cli/drill/drill.h"
#include "common/table.h"
#include "reaper/reaper.h"
#include "task/audit/reader.h"
#include "task/listing.h"
#include "task/probing/drain.h"

/* Three passes missed. */
#define REAPER_LATE (3 * MINUTES(REAP_MINUTES))

struct status {
	json_t *drain;
	struct reaper_status reaper;
	const char *last_drill;
	bool drill_held;
	const char *log_fault;
	task_rows tasks;
};

static bool is_older_than(const char *stamp, int64_t age)
{
	int64_t then;

	return !stamp || !clock_from_stamp(stamp, &then) || clock_calendar() - then > age;
}

struct reaper_status status_of_reaper(const struct state *state)
{
	json_auto_t *pass = state_load(state, LAST_PASS_FILE);
	const char *last = json_get_text(pass, "ts");

	return (struct reaper_status){ .last_pass = last,
				       .troubles = json_get_number(pass, "troubles", 0),
				       .overdue = is_older_than(last, REAPER_LATE),
				       .by_launch = json_get_flag(pass, "by_launch") };
}

static void print_json(const struct status *status)
{
	const struct reaper_status *reaper = &status->reaper;
	json_auto_t *object =
		json_pack("{sb sO? s{ss? so? sb sb} s{ss? so? sb} s{so} so}", "drained",
			  status->drain != NULL, "drain", status->drain, "reaper", "last_pass",
			  reaper->last_pass, "troubles",
			  reaper->last_pass ? json_integer(reaper->troubles) : NULL, "overdue",
			  reaper->overdue, "by_launch", reaper->by_launch, "drill", "last",
			  status->last_drill, "held",
			  status->last_drill ? json_boolean(status->drill_held) : NULL, "overdue",
			  is_older_than(status->last_drill, QUARTER), "log", "fault",
			  json_text(status->log_fault), "tasks", listing_json(status->tasks));

	json_print(object);
}

static const char *describe_reaper(const struct reaper_status *reaper)
{
	if (!reaper->last_pass)
		return "has never run; 'cordon reap --install' sets up its timer";
	return pool_format("last pass %s ago%s%s%s", listing_age(reaper->last_pass),
			   reaper->by_launch ? ", started by a launch and not by a timer" : "",
			   reaper->troubles ? ", with tasks that it could not reap" : "",
			   reaper->overdue ? "; overdue: see 'cordon reap --install'" : "");
}

static const char *describe_drill(const char *last, bool held)
{
	if (!last)
		return "none yet; run 'cordon drill'";
	return pool_format("%.10s, %s%s", last, held ? "held" : "did not hold",
			   is_older_than(last, QUARTER) ? "; over a quarter old: run 'cordon drill'"
							: "");
}

static void print_table(const struct status *status)
{
	table rows = { 0 };

	table_add(&rows,
		  ARGUMENTS("queue",
			    status->drain ? pool_format("DRAINED because %s; see 'cordon resume'",
							drain_cause(status->drain))
					  : "open"));
	table_add(&rows, ARGUMENTS("reaper", describe_reaper(&status->reaper)));
	table_add(&rows,
		  ARGUMENTS("drill", describe_drill(status->last_drill, status->drill_held)));
	if (status->log_fault)
		table_add(&rows,
			  ARGUMENTS("log", pool_format("NOT WHOLE: %s; see 'cordon audit verify'",
						       status->log_fault)));
	table_add(&rows, ARGUMENTS("tasks", pool_format("%zu", status->tasks.count)));
	table_print(rows);
	if (status->tasks.count) {
		putchar('\n');
		listing_print(status->tasks);
	}
}

static int status_main(const char *const *words, struct error *err)
{
	task_rows tasks = { 0 };
	struct state state;
	bool json = false;

	TRY(subcommand_parse(&subcommand_status, &json, words, NULL, err));
	TRY(state_open(&state, err));
	TRY(listing_gather(&state, false, &tasks, err));
	if (json)
		listing_assess(tasks);
	else
		listing_assess_for_table(&state, tasks);

	json_auto_t *drain = drain_record(&state);
	json_auto_t *drill = state_load(&state, LAST_DRILL_FILE);
	const struct status status = { .drain = drain,
				       .reaper = status_of_reaper(&state),
				       .last_drill = json_get_text(drill, "ts"),
				       .drill_held = json_get_flag(drill, "held"),
				       .log_fault = audit_health_fault(&state),
				       .tasks = tasks };

	(json ? print_json : print_table)(&status);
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
		const char *result = drill_result_in(drill, walls[i].name);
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
	json_options,
	status_main,
};

const struct subcommand subcommand_walls = {
	"walls",      "[--json]", "List the walls, and how each did in the last drill",
	json_options, walls_main,
};
