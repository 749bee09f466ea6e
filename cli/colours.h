/*
 * Stored output for a terminal: text and colours, and everything else escaped as \xNN.
 *
 * No sequence of the task's passes. Its SGR parameters change a style, and the sequences that show
 * that style are made here, around each stretch of text, if the text can be read in it.
 */
#pragma once

#include "task/terminal/escapes.h"

#include <stdint.h>
#include <stdio.h>

struct colour {
	enum { COLOUR_DEFAULT, COLOUR_BASIC, COLOUR_INDEXED, COLOUR_RGB } kind;
	uint32_t value;
};

struct style {
	unsigned attributes; /* a bit for each SGR parameter below 10 */
	struct colour foreground;
	struct colour background;
};

/* All zeros is the start of a stream. */
struct colours {
	FILE *out;
	struct style style;
	bool is_painting; /* the terminal has the style now */
	bool within_line;
	bool after_return; /* which has ended the line already */
	struct lexer lexer;
};

#define COLOURS_OFF "\033[0m"

/* Leaves the terminal with its default colours, so that anything may be printed in between. */
void colours_print(struct colours *colours, FILE *out, const char *bytes, size_t size);
/* Prints what is unfinished, and is then at the start of a stream again. */
void colours_finish(struct colours *colours, FILE *out);
