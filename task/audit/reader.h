/* Reads and verifies the audit log and its rotated files, oldest first, as at one moment. */
#pragma once

#include "task/audit/audit.h"

#include <stdio.h>

struct audit_file {
	const char *name;
	int fd;
	off_t size;
	uint64_t last; /* the number of its last record, by which the files are ordered */
	off_t start;   /* where reading begins */
};

struct audit_reader {
	struct link head;  /* what the head file said */
	size_t compressed; /* rotated files that cannot be read */
	LIST(struct audit_file) files;
	size_t next_file;
	FILE *stream;
	off_t left;
	/* The current line, without its newline. All readers share the buffer. */
	const char *file;
	size_t line_number;
	char *line;
	size_t size;
};

#define autoclosereader __attribute__((cleanup(audit_reader_close)))

int audit_reader_open(const struct state *state, struct audit_reader *reader, struct error *err);
/* Returns 1 for a line, 0 at the end. A last line that was cut short is no line. */
int audit_reader_next(struct audit_reader *reader, struct error *err);
/* The current line as a record, if it is one and `kind` is NULL or its kind; else NULL. */
json_t *audit_reader_record(const struct audit_reader *reader, const char *kind);
void audit_reader_close(struct audit_reader *reader);
/* Whether it is from `since` on, before `until`, and (unless that is NULL) of that task or run. */
bool audit_record_matches(const json_t *record, int64_t since, int64_t until, const char *task);

struct audit_verdict {
	uint64_t first; /* the number of the oldest record that is still there */
	struct link last;
	uint64_t lost;	   /* between those two, in power cuts */
	const char *fault; /* NULL if the chain is whole */
	off_t size;	   /* of all the files that can be read */
};

/* `known` is the hash of an earlier head, which must be in the chain; or NULL. */
int audit_verify(const struct state *state, const char *known, struct audit_verdict *verdict,
		 struct error *err);

/*
 * Whether the audit log verifies, at a cost that does not grow with it. The newest part is verified
 * on the spot. For the rest, audit.checked has the result of the last full verification, which the
 * reaper repeats daily and after a boot.
 */
#define AUDIT_CHECKED "audit.checked"

/* Returns the fault, or NULL if none is known. A log that cannot be read is a fault too. */
const char *audit_health_fault(const struct state *state);
/* Keeps the verdict of a full verification, if the state folder can be written. */
void audit_health_remember(const struct state *state, const struct audit_verdict *verdict);
/* Verifies a large log in full, if that is due. */
void audit_health_refresh(const struct state *state);
