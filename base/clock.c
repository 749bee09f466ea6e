#include "base/clock.h"

#include "base/text.h"

#include <limits.h>
#include <stdlib.h>
#include <time.h>

static int64_t read_microseconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return INT64_C(1000000) * now.tv_sec + now.tv_nsec / 1000;
}

int64_t clock_now(void)
{
	return read_microseconds(CLOCK_MONOTONIC) / 1000;
}

int64_t clock_calendar(void)
{
	return read_microseconds(CLOCK_REALTIME) / 1000;
}

int64_t clock_microseconds(void)
{
	return read_microseconds(CLOCK_MONOTONIC);
}

int clock_until(int64_t deadline)
{
	if (deadline == NO_DEADLINE)
		return -1;

	int64_t left = deadline - clock_now();

	return left < 0 ? 0 : left > INT_MAX ? INT_MAX : (int)left;
}

struct timestamp clock_stamp(int64_t calendar)
{
	struct timestamp stamp = { "" };
	time_t seconds = calendar / 1000;
	struct tm parts;

	if (gmtime_r(&seconds, &parts))
		strftime(stamp.text, sizeof stamp.text, "%Y-%m-%dT%H:%M:%S", &parts);
	text_append(stamp.text, sizeof stamp.text, ".%03dZ", (int)(calendar % 1000));
	return stamp;
}

bool clock_from_stamp(const char *text, int64_t *calendar)
{
	struct tm parts = { 0 };
	const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &parts);
	long milliseconds = 0;

	if (!rest)
		return false;
	if (rest[0] == '.' && strspn(rest + 1, TEXT_DIGITS) == 3) {
		milliseconds = strtol(rest + 1, NULL, 10);
		rest += 4;
	}
	*calendar = SECONDS(timegm(&parts)) + milliseconds;
	return text_equal(rest, "Z");
}

int64_t clock_boot(void)
{
	struct timespec up = { 0 };

	clock_gettime(CLOCK_BOOTTIME, &up);
	return clock_calendar() - SECONDS(up.tv_sec);
}
