/* The input is the head file, a rotated log and the log, with a form feed between them. */
#include "tests/fuzz/fuzz.h"

#include "task/audit/reader.h"

#include <stdlib.h>

#define ROTATED AUDIT_LOG ".1"

/* Returns how many lines there are. */
static uint64_t read_records(void)
{
	autoclosereader struct audit_reader reader = { 0 };
	uint64_t count = 0;

	assert(audit_reader_open(&scratch, &reader, IGNORED) == 0);
	for (; audit_reader_next(&reader, IGNORED) > 0; count++) {
		json_auto_t *record = audit_reader_record(&reader, NULL);
		json_auto_t *egress = audit_reader_record(&reader, "egress");

		assert(!memchr(reader.line, '\n', reader.size) && (record || !egress));
		audit_record_matches(record, 0, INT64_MAX, "task");
	}
	return count;
}

/* A line that we write reads back as it was, and not once a byte of it has changed. */
static void check_edit(struct slice input)
{
	json_auto_t *record = json_pack("{so}", "text", json_text(text_of(input)));
	struct link link = chain_start();
	struct link again;
	char *line = chain_extend(&link, record, input.size % 2);
	size_t size = strlen(line) - 1;

	assert(chain_read(line, size, &again) && chain_is_intact(line, size, &again));
	assert(again.number == 1 && again.opens_file == link.opens_file);
	line[size - 1 - input.size % size] ^= 1;
	assert(!chain_read(line, size, &again) || !chain_is_intact(line, size, &again));
	free(line);
}

static void fuzz(struct slice input)
{
	static const char *const files[] = { AUDIT_HEAD, ROTATED, AUDIT_LOG };
	struct audit_verdict before;
	struct audit_verdict after;
	struct slice part;

	check_edit(input);
	for (size_t i = 0; i < COUNT(files); i++) {
		read_part(&input, '\f', &part);
		scratch_file(files[i], part);
	}
	assert(audit_is_rotated(ROTATED) && audit_verify(&scratch, NULL, &before, IGNORED) == 0);

	uint64_t lines = read_records();

	assert(before.fault || !lines ||
	       lines + before.lost == before.last.number - before.first + 1);
	/* No damage keeps the next record out. */
	assert(audit(&scratch, "test", NULL, json_object(), IGNORED) == 0);
	assert(audit_verify(&scratch, NULL, &after, IGNORED) == 0 && read_records() > lines);
}
