/*
 * The one reader of lines, from memory or from a stream. It takes nothing from the pool. Where
 * empty lines and line numbers do not matter, text_lines() will do.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

/* Its limit is that under which the bytes were read. The last line may lack its end. */
struct lines {
	const char *rest;
	size_t left;
	bool ends_at_cr;  /* CR and CRLF end a line, as LF does */
	const char *text; /* the present line, with no NUL behind it */
	size_t length;	  /* without its end */
	size_t number;	  /* from 1 */
};

/* For a file from any editor: with any line ends, and perhaps a byte order mark. */
struct lines lines_of_text(const char *text);
bool lines_next(struct lines *lines);

/*
 * Reads up to the next LF, and keeps as much as fits into `size` bytes with a NUL. Returns the
 * whole line's length without the LF, or -1 at the end or on an error. A line with no LF is no
 * line.
 */
ssize_t line_read(FILE *stream, char *line, size_t size);
