#include "task/probing/findings.h"

#include "base/say.h"
#include "base/text.h"

static const char *const verdict_names[] = { [VERDICT_HELD] = "held",
					     [VERDICT_BREACHED] = "BREACHED",
					     [VERDICT_NOT_ENFORCED] = "not_enforced",
					     [VERDICT_ABSENT] = "absent" };

size_t wall_index(const char *name)
{
	size_t index = 0;

	while (index < WALL_COUNT && !text_equal(walls[index].name, name))
		index++;
	return index;
}

const char *finding_verdict(const struct finding *finding)
{
	/* It came from inside, and can be any number. */
	if (finding->verdict != VERDICT_INCONCLUSIVE &&
	    (size_t)finding->verdict < COUNT(verdict_names))
		return verdict_names[finding->verdict];
	return pool_format("inconclusive:%s", finding->cause[0] ? finding->cause : "silent");
}

/* What is no verdict is inconclusive. */
static struct finding finding_from_verdict(const char *verdict, const char *detail)
{
	const char *cause = text_after(verdict, "inconclusive:");

	if (text_equal(verdict, verdict_names[VERDICT_BREACHED]))
		return breached("%s", detail);
	for (enum verdict known = VERDICT_HELD; known < COUNT(verdict_names); known++)
		if (text_equal(verdict, verdict_names[known]))
			return (struct finding){ .verdict = known };
	return inconclusive(cause ? cause : "silent", "%s", detail);
}

bool verdict_is_failure(const char *verdict)
{
	return text_equal(verdict, "BREACHED") || (text_after(verdict, "inconclusive:") &&
						   !text_ends_with(verdict, ":" CAUSE_NOT_RUN));
}

struct findings findings_all(struct finding finding)
{
	struct findings findings;

	for (size_t i = 0; i < WALL_COUNT; i++)
		findings.of[i] = finding;
	return findings;
}

bool findings_block(const struct findings *findings)
{
	for (size_t i = 0; i < WALL_COUNT; i++)
		if (finding_blocks(&findings->of[i]))
			return true;
	return false;
}

bool findings_name_wall(const struct findings *findings, size_t index)
{
	return !walls[index].is_occasional || findings->of[index].verdict != VERDICT_ABSENT;
}

json_t *findings_verdicts(const struct findings *findings)
{
	json_t *verdicts = json_object();

	for (size_t i = 0; i < WALL_COUNT; i++)
		if (findings_name_wall(findings, i))
			json_object_set_new(verdicts, walls[i].name,
					    json_text(finding_verdict(&findings->of[i])));
	return verdicts;
}

/* A probe that never got its turn is no news beside the one that stopped it. */
static bool is_news(const struct finding *finding)
{
	return finding_blocks(finding) && !text_equal(finding->cause, CAUSE_NOT_RUN);
}

json_t *findings_details(const struct findings *findings)
{
	json_t *details = findings_block(findings) ? json_object() : NULL;

	for (size_t i = 0; i < WALL_COUNT; i++)
		if (is_news(&findings->of[i]))
			json_object_set_new(details, walls[i].name,
					    json_text(findings->of[i].detail));
	return details;
}

struct findings findings_from_json(const json_t *record)
{
	struct findings findings;

	for (size_t i = 0; i < WALL_COUNT; i++)
		findings.of[i] =
			walls[i].is_occasional && !json_object_get(record, walls[i].name)
				? absent()
				: finding_from_verdict(
					  json_peek_text(record, walls[i].name),
					  json_peek_text(json_object_get(record, "details"),
							 walls[i].name));
	return findings;
}

void findings_complain(const struct findings *findings)
{
	for (size_t i = 0; i < WALL_COUNT; i++)
		if (is_news(&findings->of[i]))
			complain("%s %s: %s", walls[i].name, finding_verdict(&findings->of[i]),
				 findings->of[i].detail);
}
