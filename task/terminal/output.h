/*
 * A detached task's output, in the files output.0, output.1 and so on of its folder. The first
 * stays, and the oldest of the others go as new ones come. Each starts with OUTPUT_MAGIC, and then
 * has pieces: the line "STREAM TIME SIZE", with 1 or 2 and the milliseconds since 1970, and that
 * many bytes. An empty piece marks the end of the task's own output; cordon's closing lines follow.
 *
 * A gap shows as a missing number, or as the sticky bit on a file to which a write failed: that
 * mark needs no room on a full disk.
 */
#pragma once

#include "base/pool.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define OUTPUT_MAGIC "cordon output 1\n"

enum { OUTPUT_PIECE_MOST = 64 << 10, OUTPUT_HEADING_MOST = 40 };

struct output_log {
	int folder;
	int fd;
	int64_t number;
	off_t used;
	off_t file_most; /* a quarter of all that is kept */
	int error;	 /* errno, if something could not be written */
};

int output_open(struct output_log *log, int folder, int64_t size, struct error *err);
/* The same for a container, whose many short runs must not each take a file. */
int output_continue(struct output_log *log, int folder, int64_t size, struct error *err);
/* What the disk does not take is lost, and noted in `error`. */
void output_write(struct output_log *log, int stream, const char *bytes, size_t size);
void output_mark_end(struct output_log *log);

enum { OUTPUT_FILES_MOST = 64 };

/* It begins with the files as they are, held open, so that a copy of it reads the very same. */
struct output_reader {
	int folder;
	struct output_file {
		int64_t number;
		int fd;
		off_t size;
		bool loss_is_known;
	} files[OUTPUT_FILES_MOST];
	size_t count;
	size_t at;
	off_t offset;
	bool follows; /* it goes on to what has been written since */
	bool skipped; /* it has passed a gap */
};

struct output_piece {
	int stream;
	int64_t time;
	size_t size;
	char bytes[OUTPUT_PIECE_MOST];
};

int output_begin_reading(struct output_reader *reader, int folder, struct error *err);
/* Returns 0 if there is no more for now. */
int output_read(struct output_reader *reader, struct output_piece *piece, struct error *err);
