/* Bytes become characters in take_byte(), and characters become tokens in take_character(). */
#include "task/terminal/escapes.h"

#include "base/text.h"

#include <string.h>

#define ESC '\033'

static bool is_between(char byte, unsigned first, unsigned last)
{
	return (unsigned char)byte >= first && (unsigned char)byte <= last;
}

static void report(struct lexer *lexer, enum token_kind kind, const char *bytes, size_t size)
{
	lexer->handle(lexer->context,
		      &(struct token){ .kind = kind, .bytes = bytes, .size = size, .name = "" });
}

static void abandon(struct lexer *lexer)
{
	if (lexer->state == IN_SEQUENCE)
		report(lexer, TOKEN_MALFORMED, lexer->sequence, lexer->size);
	else if (lexer->state != IN_TEXT)
		report(lexer, TOKEN_MALFORMED, lexer->string->bytes, lexer->size);
	lexer->state = IN_TEXT;
}

/* Returns where they end, or NULL if they are over a limit. */
static const char *read_parameters(const char *at, struct parameter *parameters, size_t *count)
{
	if (!is_between(*at, '0', ';'))
		return at;
	for (*count = 1; is_between(*at, '0', ';'); at++) {
		struct parameter *last = &parameters[*count - 1];

		if (*at <= '9')
			last->value = last->value * 10 + (unsigned)(*at - '0');
		else if (*count < PARAMETERS_MOST)
			parameters[(*count)++].after_colon = *at == ':';
		else
			return NULL;
		if (last->value > PARAMETER_MOST)
			return NULL;
	}
	return at;
}

static void end_sequence(struct lexer *lexer)
{
	struct parameter parameters[PARAMETERS_MOST] = { 0 };
	char name[SEQUENCE_MOST] = "";
	char *name_end = name;
	struct token token = { .kind = lexer->sequence[1] == '[' ? TOKEN_CSI : TOKEN_ESCAPE,
			       .bytes = lexer->sequence,
			       .size = lexer->size,
			       .name = name,
			       .parameters = parameters };
	const char *at = lexer->sequence + (token.kind == TOKEN_CSI ? 2 : 1);

	if (token.kind == TOKEN_CSI) {
		if (is_between(*at, '<', '?'))
			*name_end++ = *at++;
		at = read_parameters(at, parameters, &token.count);
	}
	while (at && is_between(*at, ' ', '/'))
		*name_end++ = *at++;
	if (at != lexer->sequence + lexer->size - 1) {
		abandon(lexer);
		return;
	}
	*name_end = *at;
	lexer->state = IN_TEXT;
	lexer->handle(lexer->context, &token);
}

static void begin_sequence(struct lexer *lexer)
{
	lexer->state = IN_SEQUENCE;
	lexer->sequence[0] = ESC;
	lexer->size = 1;
}

static void continue_sequence(struct lexer *lexer, char byte)
{
	lexer->sequence[lexer->size++] = byte;
	if (lexer->size == 2 && lexer->string && strchr("]P_^Xk", byte)) {
		memcpy(lexer->string->bytes, lexer->sequence, lexer->size);
		lexer->state = IN_STRING;
	} else if (lexer->sequence[1] == '[' ? lexer->size > 2 && byte >= '@' : byte >= '0') {
		end_sequence(lexer);
	} else if (lexer->size == SEQUENCE_MOST) {
		abandon(lexer);
	}
}

/* What does not fit is left out, and the full buffer then marks the string as too long. */
static void extend_string(struct lexer *lexer, const char *bytes, size_t size)
{
	for (size_t i = 0; i < size && lexer->size < CONTROL_STRING_MOST; i++)
		lexer->string->bytes[lexer->size++] = bytes[i];
}

static void end_string(struct lexer *lexer, const char *terminator)
{
	struct string_buffer *string = lexer->string;

	*(char *)mempcpy(string->name, string->bytes + 1, lexer->size - 1) = '\0';
	extend_string(lexer, terminator, strlen(terminator));
	if (lexer->size == CONTROL_STRING_MOST) {
		abandon(lexer);
		return;
	}
	lexer->state = IN_TEXT;
	lexer->handle(lexer->context, &(struct token){ .kind = TOKEN_STRING,
						       .bytes = string->bytes,
						       .size = lexer->size,
						       .name = string->name });
}

/* Returns whether the character belongs to the string. */
static bool continue_string(struct lexer *lexer, enum token_kind kind, const char *bytes,
			    size_t size)
{
	if (lexer->state == IN_STRING_AFTER_ESC && *bytes == '\\') {
		end_string(lexer, "\033\\");
	} else if (lexer->state == IN_STRING_AFTER_ESC) {
		abandon(lexer);
		begin_sequence(lexer);
		return false;
	} else if (*bytes == ESC) {
		lexer->state = IN_STRING_AFTER_ESC;
	} else if (*bytes == '\a' && lexer->string->bytes[1] == ']') {
		end_string(lexer, "\a");
	} else if (kind == TOKEN_TEXT) {
		extend_string(lexer, bytes, size);
	} else {
		/* Images and base64 come wrapped in lines. */
		return *bytes == '\r' || *bytes == '\n';
	}
	return true;
}

static void take_character(struct lexer *lexer, enum token_kind kind, const char *bytes,
			   size_t size)
{
	if (lexer->state >= IN_STRING && continue_string(lexer, kind, bytes, size))
		return;
	if (lexer->state == IN_SEQUENCE && is_between(*bytes, ' ', '~')) {
		continue_sequence(lexer, *bytes);
		return;
	}
	abandon(lexer);
	if (*bytes == ESC)
		begin_sequence(lexer);
	else
		report(lexer, kind, bytes, size);
}

static void abandon_character(struct lexer *lexer)
{
	for (size_t i = 0; i < lexer->character_size; i++)
		take_character(lexer, TOKEN_NOT_UTF8, lexer->character + i, 1);
	lexer->character_size = 0;
}

static void take_byte(struct lexer *lexer, char byte)
{
	size_t size = lexer->character_size + 1;
	uint32_t point;

	lexer->character[size - 1] = byte;

	size_t whole = text_character(lexer->character, size, &point);

	if (!whole && size > 1) {
		abandon_character(lexer);
		take_byte(lexer, byte);
		return;
	}
	lexer->character_size = size < whole ? size : 0;
	if (!whole)
		take_character(lexer, TOKEN_NOT_UTF8, &byte, 1);
	else if (size == whole)
		take_character(lexer, text_is_control(point) ? TOKEN_CONTROL : TOKEN_TEXT,
			       lexer->character, whole);
}

void lexer_feed(struct lexer *lexer, const char *bytes, size_t size, token_handler *handle,
		void *context)
{
	lexer->handle = handle;
	lexer->context = context;
	for (size_t at = 0; at < size;) {
		size_t plain = 0;

		/* Most output is runs of ASCII, which need no look at the state for each byte. */
		if (lexer->state == IN_TEXT && !lexer->character_size)
			while (at + plain < size && is_between(bytes[at + plain], ' ', '~'))
				plain++;
		if (plain)
			report(lexer, TOKEN_TEXT, bytes + at, plain);
		else
			take_byte(lexer, bytes[at]);
		at += plain ? plain : 1;
	}
}

void lexer_finish(struct lexer *lexer, token_handler *handle, void *context)
{
	lexer->handle = handle;
	lexer->context = context;
	abandon_character(lexer);
	abandon(lexer);
}
