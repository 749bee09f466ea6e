#include "tests/unit/unit.h"

#include "cli/drill/drill.h"

TEST(a_drills_attempt_holds_only_on_its_refusal)
{
	static const enum drill_result expected[] = { DRILL_HELD, DRILL_INCONCLUSIVE, DRILL_LEAKED,
						      DRILL_SKIPPED, DRILL_INCONCLUSIVE };
	const char *output = "x: Read-only\n\nM 1\nno such file\n\nM 1\n\nM 0\n\nM 77\ncut off";
	drill_steps steps = { 0 };

	for (size_t i = 0; i < COUNT(expected); i++)
		APPEND(steps,
		       (struct drill_step){ { "wall", "title", .refusals = "denied|Read-only" } });
	drill_judge(steps, "M", output, strlen(output));
	for (size_t i = 0; i < COUNT(expected); i++)
		assert_int_equal(steps.items[i].result, expected[i]);
	assert_string_equal(steps.items[1].finding, "exit status 1: no such file");
}

TEST(every_attempt_is_at_a_wall_of_the_table)
{
	for (const struct drill_attempt *attempt = drill_attempts; attempt->wall; attempt++)
		assert_int_not_equal(wall_index(attempt->wall), WALL_COUNT);
}
