/* Time. Deadlines use the monotonic clock, which stands still while the machine is suspended. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define SECONDS(count) (INT64_C(1000) * (count))
#define MINUTES(count) (SECONDS(60) * (count))
#define HOURS(count) (MINUTES(60) * (count))
#define DAYS(count) (HOURS(24) * (count))
#define NO_DEADLINE INT64_MAX

/* Milliseconds on the monotonic clock, and since 1970. */
int64_t clock_now(void);
int64_t clock_calendar(void);
int64_t clock_microseconds(void);
/* When the machine started, since 1970. */
int64_t clock_boot(void);
/* The time that is left, as poll() wants it. */
int clock_until(int64_t deadline);

struct timestamp {
	char text[32];
};

/* RFC 3339 in UTC with milliseconds, and back. */
struct timestamp clock_stamp(int64_t calendar);
bool clock_from_stamp(const char *text, int64_t *calendar);
