/*
 * The hash chain of the audit log. A record's line ends with
 *
 *	,"seq":N,"prev":"<the hash of record N-1>","hash":"<its own>"}
 *
 * where its own is the SHA-256 of the line up to, and without, that last field. The first record
 * of each file also has "first":true, which tells a rotation from a removed line.
 */
#pragma once

#include "common/json.h"

#include <stdint.h>

enum {
	CHAIN_DIGITS = 64,
	CHAIN_TAIL_MOST = 200, /* bytes from a line's end that hold all of these fields */
};

struct link {
	uint64_t number; /* 0 for the start of the chain */
	char previous[CHAIN_DIGITS + 1];
	char hash[CHAIN_DIGITS + 1];
	bool opens_file;
};

struct link chain_start(void);
/* The line for `record` behind `link`, which moves on to it. To be freed; NULL for no memory. */
char *chain_extend(struct link *link, const json_t *record, bool opens_file);
/* Reads the link from a line without its newline, or from the end of one. */
bool chain_read(const char *line, size_t size, struct link *link);
/* Whether a whole line is what its own hash says. */
bool chain_is_intact(const char *line, size_t size, const struct link *link);
