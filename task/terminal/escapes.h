/*
 * Splits a task's output into text, control characters and escape sequences (ECMA-48, in UTF-8),
 * wherever the reads happen to end. Terminals differ in what they make of a malformed sequence, so
 * only a complete and well-formed one is reported as a sequence.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
	SEQUENCE_MOST = 256, /* bytes, but for a control string */
	PARAMETERS_MOST = 32,
	PARAMETER_MOST = 65535,
	CONTROL_STRING_MOST = 1 << 20,
};

enum token_kind {
	TOKEN_TEXT,	 /* whole characters */
	TOKEN_CONTROL,	 /* C0, DEL, or C1 in UTF-8 */
	TOKEN_NOT_UTF8,	 /* one byte */
	TOKEN_ESCAPE,	 /* ESC, intermediates, a final byte */
	TOKEN_CSI,	 /* ESC [, parameters, intermediates, a final byte */
	TOKEN_STRING,	 /* OSC, DCS, APC, PM, SOS or screen's title, with its terminator */
	TOKEN_MALFORMED, /* the start of a sequence that was cut short, or is over a limit */
};

struct token {
	enum token_kind kind;
	const char *bytes;
	size_t size;
	/* A sequence without ESC, CSI and the parameters, as "?h" or "(B"; a string without ESC and
	 * its terminator, as "]0;title". */
	const char *name;
	size_t count;
	const struct parameter {
		unsigned value;	  /* 0 if it was left out */
		bool after_colon; /* it is a part of the one before */
	} * parameters;
};

typedef void token_handler(void *context, const struct token *token);

/* All zeros is a lexer that takes the start of a control string for a TOKEN_ESCAPE. */
struct lexer {
	struct string_buffer {
		char bytes[CONTROL_STRING_MOST];
		char name[CONTROL_STRING_MOST];
	} * string;
	enum { IN_TEXT, IN_SEQUENCE, IN_STRING, IN_STRING_AFTER_ESC } state;
	size_t size; /* of the sequence or string so far */
	char sequence[SEQUENCE_MOST];
	size_t character_size;
	char character[4];
	token_handler *handle; /* these two are of the present call */
	void *context;
};

void lexer_feed(struct lexer *lexer, const char *bytes, size_t size, token_handler *handle,
		void *context);
/* Reports what is unfinished, and is then ready for another stream. */
void lexer_finish(struct lexer *lexer, token_handler *handle, void *context);
