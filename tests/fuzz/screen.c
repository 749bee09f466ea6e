/* A running task's output on its way to a terminal. */
#include "tests/fuzz/fuzz.h"

#include "task/terminal/screen_filter.h"

#include <stdlib.h>

static struct string_buffer string;

static void check_token(void *context, const struct token *token)
{
	unsigned char first = (unsigned char)token->bytes[0];

	(void)context;
	assert(token->kind != TOKEN_MALFORMED);
	assert(token->kind != TOKEN_CONTROL || (first >= '\a' && first <= '\017'));
	assert(token->kind != TOKEN_NOT_UTF8 || first >= 0xa0);
}

/* Feeds it `step` bytes at a time, and undoes it. The caller frees the result. */
static struct slice filter_by(struct slice input, size_t step, bool has_input)
{
	char *bytes;
	size_t size;
	struct screen_filter filter = { .out = open_memstream(&bytes, &size),
					.has_input = has_input,
					.lexer.string = &string };

	for (size_t at = 0; at < input.size; at += step)
		screen_filter_feed(&filter, input.bytes + at,
				   input.size - at < step ? input.size - at : step);
	screen_filter_finish(&filter);
	screen_filter_undo(&filter);
	assert(has_input || !filter.expects_input);
	fclose(filter.out);
	return (struct slice){ .bytes = bytes, .size = size };
}

/* As the terminal gets it: all is well-formed, and nothing is left set or pushed. */
static void check_output(struct slice output)
{
	struct lexer lexer = { .string = &string };
	char *bytes;
	size_t size;
	struct screen_filter terminal = { .out = open_memstream(&bytes, &size),
					  .has_input = true,
					  .lexer.string = &string };

	lexer_feed(&lexer, output.bytes, output.size, check_token, NULL);
	lexer_finish(&lexer, check_token, NULL);
	screen_filter_feed(&terminal, output.bytes, output.size);
	assert(!terminal.modes_wanted && !terminal.titles && !terminal.keyboard_levels[0] &&
	       !terminal.keyboard_levels[1]);
	fclose(terminal.out);
	free(bytes);
}

static void fuzz(struct slice input)
{
	for (int has_input = 0; has_input <= 1; has_input++) {
		struct slice whole = filter_by(input, input.size, has_input);
		struct slice split = filter_by(input, 1, has_input);

		assert(whole.size == split.size && !memcmp(whole.bytes, split.bytes, whole.size));
		check_output(whole);
		free((char *)whole.bytes);
		free((char *)split.bytes);
	}
}
