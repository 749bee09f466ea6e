#include "base/path.h"
#include "base/spawn.h"
#include "base/text.h"
#include "cli/drill/drill.h"
#include "common/string_list.h"

enum { STATUS_SKIP = 77, FINDING_MOST = 300 };

/* Its arguments are the mark, and then for each step a program that it needs and its script. */
#define DRIVER                                                                                     \
	"mark=$1; shift; export LC_ALL=C; limit=; command -v timeout >/dev/null && "               \
	"limit='timeout 60'\n"                                                                     \
	"while [ $# -gt 0 ]; do\n"                                                                 \
	"  if command -v \"$1\" >/dev/null; then $limit sh -c \"$2\" 2>&1 </dev/null; status=$?\n" \
	"  else echo \"$1 is not installed\"; status=77; fi\n"                                     \
	"  printf '\\n%s %d\\n' \"$mark\" $status; shift 2\n"                                      \
	"done"

const char *drill_result_name(enum drill_result result)
{
	static const char *const names[] = { "skipped", "not_enforced", "held", "inconclusive",
					     "leaked" };

	return names[result];
}

const char *drill_result_in(const json_t *report, const char *wall)
{
	return json_get_text(json_object_get(json_object_get(report, "walls"), wall), "result");
}

drill_steps drill_choose(strings scripts, strings absent_walls, const json_t *last_report)
{
	drill_steps all = { 0 };
	drill_steps ordered = { 0 };

	for (const struct drill_attempt *attempt = drill_attempts; attempt->wall; attempt++)
		if (!strings_contain(absent_walls, attempt->wall))
			APPEND(all, (struct drill_step){ *attempt });
	FOR_EACH (script, scripts) {
		const char *run = pool_format("f=" INNER_DRILL
					      "/scripts/%td; [ -x $f ] && exec $f; exec sh $f",
					      script - scripts.items);

		APPEND(all, (struct drill_step){ { WALL_OF_SCRIPTS, path_name(*script), "sh", run },
						 true });
	}
	for (int first = 1; first >= 0; first--)
		FOR_EACH (step, all)
			if (text_same(drill_result_in(last_report, step->attempt.wall),
				      drill_result_name(DRILL_LEAKED)) == first)
				APPEND(ordered, *step);
	return ordered;
}

strings drill_command(drill_steps steps, const char *mark)
{
	strings words = CONCAT(ARGUMENTS("sh", "-c", DRIVER, "drill", mark));

	FOR_EACH (step, steps)
		strings_extend(&words, ARGUMENTS(step->attempt.needs, step->attempt.script));
	return words;
}

static bool mentions_any(const char *output, const char *refusals)
{
	FOR_EACH (word, text_pieces(refusals, '|'))
		if (strstr(output, *word))
			return true;
	return false;
}

static enum drill_result result_of(const struct drill_step *step, uint64_t status,
				   const char *output)
{
	if (status == STATUS_SKIP)
		return DRILL_SKIPPED;
	if (step->users)
		return status == 0 ? DRILL_HELD : status == 1 ? DRILL_LEAKED : DRILL_INCONCLUSIVE;
	if (status == 0)
		return DRILL_LEAKED;
	/* A time-out, a missing program or a crash is no refusal. */
	if (status >= STATUS_TIMED_OUT && !step->attempt.refusals)
		return DRILL_INCONCLUSIVE;
	return !step->attempt.refusals || mentions_any(output, step->attempt.refusals)
		       ? DRILL_HELD
		       : DRILL_INCONCLUSIVE;
}

static void judge_step(struct drill_step *step, uint64_t status, strings lines)
{
	const char *output = text_join(lines, "; ");
	size_t length = strlen(output);

	step->result = result_of(step, status, output);
	/* The end, as that is where a program says what went wrong. */
	step->finding =
		step->result == DRILL_HELD
			? ""
			: pool_format("exit status %d%s%s", (int)status, length ? ": " : "",
				      output + (length > FINDING_MOST ? length - FINDING_MOST : 0));
}

void drill_judge(drill_steps steps, const char *mark, const char *output, size_t size)
{
	strings said = { 0 };
	size_t next = 0;

	FOR_EACH (line, text_split(output, size, '\n')) {
		const char *rest = text_after(*line, mark);
		uint64_t status;

		if (!rest || !rest[0] || !text_to_number(rest + 1, 255, &status)) {
			APPEND(said, *line);
		} else if (next < steps.count) {
			judge_step(&steps.items[next++], status, said);
			said = (strings){ 0 };
		}
	}
	for (; next < steps.count; next++) {
		steps.items[next].result = DRILL_INCONCLUSIVE;
		steps.items[next].finding = "the task ended before this attempt did";
	}
}

void drill_excuse(drill_steps steps, const char *wall, const char *option)
{
	FOR_EACH (step, steps) {
		if (!text_equal(step->attempt.wall, wall))
			continue;
		step->result = DRILL_NOT_ENFORCED;
		step->finding = pool_format("lifted by %s", option);
	}
}

void drill_add_findings(drill_steps *steps, const char *title, const struct findings *findings)
{
	for (size_t i = 0; i < WALL_COUNT; i++)
		if (verdict_is_failure(finding_verdict(&findings->of[i])))
			APPEND(*steps, (struct drill_step){
					       { walls[i].name, title },
					       .result = findings->of[i].verdict == VERDICT_BREACHED
								 ? DRILL_LEAKED
								 : DRILL_INCONCLUSIVE,
					       .finding = pool_copy(findings->of[i].detail),
				       });
}
