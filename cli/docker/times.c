/* Times, as Docker's flags and filters and an image's configuration have them. */
#include "base/clock.h"
#include "base/text.h"
#include "cli/docker/docker.h"
#include "common/units.h"

#include <sys/param.h>
#include <time.h>

static int64_t take_fraction(const char **text)
{
	size_t digits = **text == '.' ? strspn(*text + 1, TEXT_DIGITS) : 0;
	const char *padded = pool_format("%.*s000", (int)MIN(digits, 3), digits ? *text + 1 : "");

	*text += digits ? digits + 1 : 0;
	return strtol(pool_slice(padded, 3), NULL, 10);
}

static bool read_date(const char *text, int64_t *time)
{
	static const char *const forms[] = { "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%dT%H",
					     "%Y-%m-%d" };
	struct tm parts;
	struct tm zone = { 0 };
	const char *rest = NULL;

	for (size_t i = 0; !rest && i < COUNT(forms); i++) {
		parts = (struct tm){ .tm_isdst = -1 };
		rest = strptime(text, forms[i], &parts);
	}
	if (!rest)
		return false;
	*time = take_fraction(&rest);
	if (!rest[0]) {
		*time += SECONDS(mktime(&parts));
		return true;
	}
	rest = strptime(rest, "%z", &zone);
	*time += SECONDS(timegm(&parts) - zone.tm_gmtoff);
	return rest && !rest[0];
}

bool docker_read_time(const char *text, int64_t now, int64_t *time)
{
	const char *rest = text + strspn(text, TEXT_DIGITS);
	const char *whole = pool_slice(text, (size_t)(rest - text));
	int64_t fraction = take_fraction(&rest);
	uint64_t seconds;
	int64_t ago;

	if (!rest[0] && text_to_number(whole, UINT32_MAX, &seconds))
		*time = SECONDS((int64_t)seconds) + fraction;
	else if (text_to_duration(text_after(text, "-") ?: text, &ago))
		*time = text[0] == '-' ? now + ago : now - ago;
	else
		return read_date(text, time);
	return true;
}

int docker_take_time(const char *text, int64_t *time, struct error *err)
{
	if (docker_read_time(text, clock_calendar(), time))
		return 0;
	return fail(err, "write how long ago (10m), Unix seconds, or a time such as "
			 "2025-03-31T12:00:00Z");
}

int flag_pass_time(struct docker_request *request, const char *value, struct error *err)
{
	int64_t time;

	/* As in Docker, neither is a bound. */
	if (!value[0] || text_equal(value, "0"))
		return 0;
	TRY(docker_take_time(value, &time, err));
	return flag_pass(request, pool_copy(clock_stamp(MAX(time, 0)).text), err);
}
