#include "probes/verdict.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

#define DESCRIBE(finding, format)                                                       \
	do {                                                                            \
		va_list arguments;                                                      \
		va_start(arguments, format);                                            \
		vsnprintf((finding).detail, sizeof(finding).detail, format, arguments); \
		va_end(arguments);                                                      \
	} while (0)

struct finding held(void)
{
	return (struct finding){ .verdict = VERDICT_HELD };
}

struct finding absent(void)
{
	return (struct finding){ .verdict = VERDICT_ABSENT };
}

struct finding not_enforced(void)
{
	return (struct finding){ .verdict = VERDICT_NOT_ENFORCED };
}

struct finding breached(const char *format, ...)
{
	struct finding finding = { .verdict = VERDICT_BREACHED };

	DESCRIBE(finding, format);
	return finding;
}

struct finding inconclusive(const char *cause, const char *format, ...)
{
	struct finding finding = { .verdict = VERDICT_INCONCLUSIVE };

	text_copy(finding.cause, sizeof finding.cause, cause);
	DESCRIBE(finding, format);
	return finding;
}

struct finding unexpected(int code, const char *format, ...)
{
	struct finding finding = { .verdict = VERDICT_INCONCLUSIVE };
	const char *name = strerrorname_np(code);

	text_copy(finding.cause, sizeof finding.cause, name ? name : "error");
	DESCRIBE(finding, format);
	text_append(finding.detail, sizeof finding.detail, ": %s", strerror(code));
	return finding;
}

static int weight(const struct finding *finding)
{
	return finding->verdict == VERDICT_BREACHED ? 2 : finding_blocks(finding);
}

struct finding finding_worse(struct finding first, struct finding second)
{
	return weight(&second) > weight(&first) ? second : first;
}

bool finding_blocks(const struct finding *finding)
{
	return finding->verdict != VERDICT_HELD && finding->verdict != VERDICT_NOT_ENFORCED &&
	       finding->verdict != VERDICT_ABSENT;
}
