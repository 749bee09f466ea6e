/* Short values, each given to every parser. What one accepts must survive being written again. */
#include "tests/fuzz/fuzz.h"

#include "base/clock.h"
#include "base/url.h"
#include "common/lines.h"
#include "common/pair.h"
#include "common/permit.h"
#include "common/process_id.h"
#include "common/units.h"

static void check_numbers(const char *text)
{
	int64_t value;
	int64_t again;

	if (text_to_duration(text, &value))
		assert(text_to_duration(text_from_duration(value), &again) && again == value);
	if (text_to_size(text, &value))
		assert(value >= 0 && text_to_size(text_from_size(value), &again));
	if (clock_from_stamp(text, &value) && value >= 0 && value < DAYS(1000000))
		assert(clock_from_stamp(clock_stamp(value).text, &again) && again == value);
}

static void check_url(const char *text)
{
	struct url url;
	struct url again;

	if (url_parse(text, &url, IGNORED) == 0)
		assert(url_parse(url.text, &again, IGNORED) == 0 && !again.credentials &&
		       again.port == url.port && text_equal(again.host.name, url.host.name));
}

static void check_pair(const char *text)
{
	struct pair pair;
	struct pair again;

	if (pair_parse(text, &pair, IGNORED) == 0)
		assert(pair_parse(pair_format(pair.first, pair.second), &again, IGNORED) == 0 &&
		       text_equal(again.first, pair.first) &&
		       text_equal(again.second, pair.second));
}

static void check_permit(const char *text)
{
	struct permit permit;
	struct permit again;

	if (permit_parse(text, &permit, IGNORED) == 0)
		assert(permit_parse(permit.text, &again, IGNORED) == 0 &&
		       text_equal(again.text, permit.text));
}

/* A task chooses its processes' names. */
static void check_process_name(const char *text)
{
	const char *line =
		pool_format("7 (%s) S 4 5 6 7 -1 9 10 11 12 13 0 0 0 0 20 0 3 0 22 23\n", text);
	struct process_facts facts;

	assert(process_parse(line, 7, &facts) == 0 && facts.state == 'S' && facts.parent == 4 &&
	       facts.threads == 3 && facts.id.started == 22);
}

/* jansson has a decoder of its own, to compare with. */
static void check_characters(const char *text)
{
	json_auto_t *valid = json_string(text);
	size_t size = strlen(text);
	size_t at = 0;
	uint32_t point;

	for (size_t length = 1; length && at < size; at += length)
		length = text_character(text + at, size - at, &point);
	assert((at == size) == (valid != NULL));
	assert(text_equal(text_decode(text_encode(text)), text));
	check_printable(text_printable(text));
}

static void check_lines(const char *text)
{
	struct lines lines = { .rest = text, .left = strlen(text) };
	strings found = { 0 };

	while (lines_next(&lines))
		if (lines.length)
			APPEND(found, pool_slice(lines.text, lines.length));
	assert(text_equal(text_join(found, "\n"), text_join(text_lines(text), "\n")));
}

static void fuzz(struct slice input)
{
	static void (*const checks[])(const char *text) = {
		check_numbers,	    check_url,	      check_pair,  check_permit,
		check_process_name, check_characters, check_lines,
	};

	for (size_t i = 0; i < COUNT(checks); i++)
		checks[i](text_of(input));
}
