/* A drill's report, as JSON and as Markdown. */
#include "base/text.h"
#include "cli/drill/drill.h"

#define RETEST_AFTER_LEAK DAYS(7)

static const char *retest_date(enum drill_result result, int64_t now)
{
	return pool_format(
		"%.10s",
		clock_stamp(now + (result == DRILL_HELD ? QUARTER : RETEST_AFTER_LEAK)).text);
}

/* Returns whether it held. One that has no step is left out. */
static bool add_wall(json_t *by_wall, const char *wall, drill_steps steps, int64_t now)
{
	enum drill_result worst = DRILL_SKIPPED;
	bool has_step = false;
	int made = 0;

	FOR_EACH (step, steps) {
		if (!text_equal(step->attempt.wall, wall))
			continue;
		has_step = true;
		worst = step->result > worst ? step->result : worst;
		made += step->result >= DRILL_HELD;
	}
	if (has_step)
		json_object_set_new(by_wall, wall,
				    json_pack("{ss si ss}", "result", drill_result_name(worst),
					      "attempts", made, "retest", retest_date(worst, now)));
	return worst <= DRILL_HELD;
}

void drill_report_fill(json_t *report, drill_steps steps, int64_t now)
{
	json_t *by_wall = json_object();
	json_t *attempts = json_array();
	bool all_held = true;

	for (size_t i = 0; i < WALL_COUNT; i++)
		all_held &= add_wall(by_wall, walls[i].name, steps, now);
	all_held &= add_wall(by_wall, WALL_OF_SCRIPTS, steps, now);
	FOR_EACH (step, steps) {
		bool failed = step->result > DRILL_HELD;

		json_array_append_new(attempts,
				      json_pack("{ss so ss so ss? ss}", "wall", step->attempt.wall,
						"attempt", json_text(step->attempt.title), "result",
						drill_result_name(step->result), "finding",
						json_text(step->finding), "fix",
						failed ? drill_fix(step->attempt.wall) : NULL,
						"retest", retest_date(step->result, now)));
	}
	json_object_update_new(report,
			       json_pack("{ss sb so so}", "ts", clock_stamp(now).text, "held",
					 all_held, "walls", by_wall, "attempts", attempts));
}

strings drill_report_untried(const json_t *report)
{
	strings untried = { 0 };

	FOR_EACH_MEMBER (wall, entry, json_object_get(report, "walls"))
		if (!json_get_number(entry, "attempts", 0))
			APPEND(untried, pool_copy(wall));
	return untried;
}

/*
 * What a task or an image could have chosen goes in a code span. Backslashes would not do: GitHub
 * makes links of addresses, mentions and commit ids after it has taken them out.
 */
static const char *code_span(const json_t *object, const char *key, bool in_table)
{
	const char *text = text_printable(json_peek_text(object, key));
	char *body = pool_zeroed(2 * strlen(text) + 1);
	size_t longest = 0;
	size_t backticks = 0;

	for (char *end = body; *text; *end++ = *text++) {
		backticks = *text == '`' ? backticks + 1 : 0;
		longest = backticks > longest ? backticks : longest;
		/* A row is split into cells before its spans are looked at. */
		if (in_table && *text == '|')
			*end++ = '\\';
	}

	const char *fence = memset(pool_zeroed(longest + 2), '`', longest + 1);
	const char *space = longest ? " " : "";

	return body[0] ? pool_format("%s%s%s%s%s", fence, space, body, space, fence) : "";
}

static void add_findings(strings *lines, const json_t *report)
{
	size_t before = lines->count;

	FOR_EACH_ELEMENT (step, json_object_get(report, "attempts")) {
		if (!json_get_text(step, "fix"))
			continue;
		if (lines->count == before)
			APPEND(*lines, "| Wall | Attempt | Result | Finding | Fix | Re-test "
				       "|\n|---|---|---|---|---|---|");
		APPEND(*lines,
		       pool_format("| `%s` | %s | %s | %s | %s | %s |", json_get_text(step, "wall"),
				   code_span(step, "attempt", true), json_get_text(step, "result"),
				   code_span(step, "finding", true), json_get_text(step, "fix"),
				   json_get_text(step, "retest")));
	}
	if (lines->count == before)
		APPEND(*lines, "None.");
}

const char *drill_report_markdown(const json_t *report)
{
	strings lines = { 0 };

	APPEND(lines,
	       pool_format("# Drill of %.10s\n\n- Policy: %s\n- Runner: %s\n- Image: "
			   "%s\n\n## Findings\n",
			   json_get_text(report, "ts"), code_span(report, "policy_rev", false),
			   code_span(report, "runner", false), code_span(report, "image", false)));
	add_findings(&lines, report);
	APPEND(lines, "\n## Walls\n\n| Wall | Result | Attempts | Re-test |\n|---|---|---|---|");
	FOR_EACH_MEMBER (wall, entry, json_object_get(report, "walls"))
		APPEND(lines, pool_format("| `%s` | %s | %lld | %s |", wall,
					  json_get_text(entry, "result"),
					  json_get_number(entry, "attempts", 0),
					  json_get_text(entry, "retest")));
	APPEND(lines, "");
	return text_join(lines, "\n");
}
