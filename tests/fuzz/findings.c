/* The probes' findings: as messages from our own sandbox, and as JSON from another. */
#include "tests/fuzz/fuzz.h"

#include "task/probing/own.h"

static void check_findings(const struct findings *findings)
{
	json_auto_t *verdicts = findings_verdicts(findings);
	json_auto_t *details = findings_details(findings);
	struct findings logged = findings_from_json(verdicts);

	/* The log has a verdict on each wall that blocks, and so tells what was decided. */
	for (size_t i = 0; i < WALL_COUNT; i++)
		assert(!finding_blocks(&findings->of[i]) ||
		       (json_is_string(json_object_get(verdicts, walls[i].name)) &&
			finding_blocks(&logged.of[i])));
	assert(details || !findings_block(findings));
	findings_complain(findings);
}

static void fuzz(struct slice input)
{
	json_auto_t *report = json_loadb(input.bytes, input.size, 0, NULL);
	autoclose int channel = channel_of(input, sizeof(struct finding));
	struct findings findings = findings_from_json(report);

	check_findings(&findings);
	/* Fewer messages come than there are walls. */
	assert(own_read_findings(channel, &findings, IGNORED) == 0 && findings_block(&findings));
	check_findings(&findings);
}
