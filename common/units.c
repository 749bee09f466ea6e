#include "common/units.h"

#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>

static const struct {
	const char *name;
	int64_t milliseconds;
} units[] = { { "d", 86400000 }, { "h", 3600000 }, { "m", 60000 }, { "s", 1000 }, { "ms", 1 } };

static int64_t unit_size(const char *name, size_t length)
{
	for (size_t i = 0; i < COUNT(units); i++)
		if (strlen(units[i].name) == length && !strncasecmp(name, units[i].name, length))
			return units[i].milliseconds;
	return 0;
}

bool text_to_duration(const char *text, int64_t *milliseconds)
{
	bool bare = text_made_of(text, TEXT_DIGITS ".");
	double total = 0;

	do {
		char number[16] = "";
		char *end;
		size_t digits = strspn(text, TEXT_DIGITS ".");

		if (digits == 0 || digits >= sizeof number)
			return false;
		memcpy(number, text, digits);
		text += digits;

		double amount = strtod(number, &end);
		size_t letters = strcspn(text, TEXT_DIGITS);
		int64_t unit = bare ? 1000 : unit_size(text, letters);

		if (*end || !unit)
			return false;
		total += amount * (double)unit;
		text += letters;
	} while (*text);

	if (total > 366.0 * 86400000)
		return false;
	/* A tiny duration must not round down to 0, which means "no limit". */
	*milliseconds = total > 0 && total < 1 ? 1 : (int64_t)(total + 0.5);
	return true;
}

const char *text_from_duration(int64_t milliseconds)
{
	const char *text = "";

	for (size_t i = 0; i < COUNT(units); i++) {
		long long amount = milliseconds / units[i].milliseconds;

		if (amount > 0)
			text = pool_format("%s%lld%s", text, amount, units[i].name);
		milliseconds %= units[i].milliseconds;
	}
	return text[0] ? text : "0s";
}

bool text_to_size(const char *text, int64_t *bytes)
{
	static const char prefixes[] = "kmgt";
	size_t digits = strspn(text, TEXT_DIGITS ".");
	const char *rest = text + digits + strspn(text + digits, " ");
	const char *unit = *rest ? strchr(prefixes, tolower((unsigned char)*rest)) : NULL;
	char *end;
	double size = strtod(pool_slice(text, digits), &end);

	if (unit) {
		size *= (double)(INT64_C(1) << (10 * (unit - prefixes + 1)));
		rest += 1 + (tolower((unsigned char)rest[1]) == 'i');
	}
	if (!digits || *end || (*rest && strcasecmp(rest, "b") != 0) || size > 0x1p50)
		return false;
	*bytes = (int64_t)size;
	return true;
}

const char *text_from_size(int64_t bytes)
{
	const char *unit = "KMGT";
	double size = (double)bytes / 1024;

	if (bytes < 1000)
		return pool_format("%lld B", (long long)bytes);
	for (; size >= 1000 && unit[1]; unit++)
		size /= 1024;
	return pool_format("%.1f %ciB", size, *unit);
}
