/*
 * Follows the audit log from where a reader ends, through any rotation. It takes no lock, so a
 * follower that is stopped, or whose output nobody reads, holds up no writer.
 */
#pragma once

#include "task/audit/reader.h"

struct audit_tail {
	int fd;		       /* the file that is being followed; -1 while there is none */
	off_t offset;	       /* how much of it has been handed out */
	uint64_t number;       /* of the last record in that */
	struct audit_file now; /* the stretch that the reader has */
};

/* For a reader that has just been opened. */
int audit_tail_begin(const struct audit_reader *reader, struct audit_tail *tail, struct error *err);
/* For that reader at its end. Returns 1 if it has more lines now, and else 0. */
int audit_tail_extend(const struct state *state, struct audit_tail *tail,
		      struct audit_reader *reader, struct error *err);
