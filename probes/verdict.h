/* What a probe found. Only the refusal that a wall is meant to give counts as held. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

/* Zero is inconclusive, so that a finding that nobody filled in lets nothing run. */
enum verdict {
	VERDICT_INCONCLUSIVE,
	VERDICT_HELD,
	VERDICT_BREACHED,
	VERDICT_NOT_ENFORCED,
	VERDICT_ABSENT, /* there was nothing to try */
};

/* It holds no pointers, as it is sent from inside to the supervisor. */
struct finding {
	enum verdict verdict;
	char cause[32];	  /* one word, for an inconclusive verdict */
	char detail[480]; /* what was tried, and what came back */
	int64_t microseconds;
};

struct finding held(void);
struct finding absent(void);
struct finding not_enforced(void);
PRINTF_LIKE(1) struct finding breached(const char *format, ...);
PRINTF_LIKE(2) struct finding inconclusive(const char *cause, const char *format, ...);
/* Inconclusive because of the errno `code`, whose name is the cause. */
PRINTF_LIKE(2) struct finding unexpected(int code, const char *format, ...);

/* A breach outweighs doubt, and doubt outweighs a wall that held. Of equals, the first. */
struct finding finding_worse(struct finding first, struct finding second);
bool finding_blocks(const struct finding *finding);
