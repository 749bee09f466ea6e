#include "cli/colours.h"

#include "base/text.h"

#include <stdlib.h>

enum { BOLD = 1, FAINT, ITALIC, UNDERLINED, REVERSED = 7, CROSSED_OUT = 9 };
enum { FOREGROUND = 30, BACKGROUND = 40, UNDERLINE_COLOUR = 50 };
/* To be added to those. */
enum { EXTENDED = 8, DEFAULT = 9, BRIGHT = 60 };

/* Neither blinking nor concealed. */
#define SHOWN_ATTRIBUTES                                                               \
	(1U << BOLD | 1U << FAINT | 1U << ITALIC | 1U << UNDERLINED | 1U << REVERSED | \
	 1U << CROSSED_OUT)
#define BLACK 0x000000
#define WHITE 0xffffff
/* Colours look alike unless red, green or blue differs by this much. */
#define CONTRAST_LEAST 0x40

/* As in xterm's palette. */
static uint32_t rgb_of(struct colour colour)
{
	static const uint32_t basic[] = { 0x000000, 0xcd0000, 0x00cd00, 0xcdcd00,
					  0x0000ee, 0xcd00cd, 0x00cdcd, 0xe5e5e5,
					  0x7f7f7f, 0xff0000, 0x00ff00, 0xffff00,
					  0x5c5cff, 0xff00ff, 0x00ffff, 0xffffff };
	static const uint32_t levels[] = { 0x00, 0x5f, 0x87, 0xaf, 0xd7, 0xff };
	uint32_t cube = colour.value - 16;

	if (colour.kind == COLOUR_RGB)
		return colour.value;
	if (colour.value < COUNT(basic))
		return basic[colour.value];
	if (colour.value >= 232)
		return (8 + 10 * (colour.value - 232)) * 0x010101;
	return levels[cube / 36] << 16 | levels[cube / 6 % 6] << 8 | levels[cube % 6];
}

static bool look_alike(uint32_t one, uint32_t other)
{
	for (int shift = 0; shift < 24; shift += 8)
		if (abs((int)(one >> shift & 0xff) - (int)(other >> shift & 0xff)) >=
		    CONTRAST_LEAST)
			return false;
	return true;
}

static bool hides_text(const struct style *style)
{
	struct colour text = style->foreground;
	struct colour ground = style->background;

	if (!text.kind && !ground.kind)
		return false;
	/* The user's defaults are unknown, but are near to black and white, either way round. */
	if (!text.kind || !ground.kind) {
		uint32_t only = rgb_of(text.kind ? text : ground);

		return look_alike(only, BLACK) || look_alike(only, WHITE);
	}

	/* Many terminals show bold text in the bright variant of its colour. */
	struct colour bright = text;

	if (text.kind != COLOUR_RGB && text.value < 8 && (style->attributes & 1U << BOLD))
		bright.value += 8;
	return look_alike(rgb_of(text), rgb_of(ground)) ||
	       look_alike(rgb_of(bright), rgb_of(ground));
}

static void describe_colour(char *list, size_t size, struct colour colour, unsigned base)
{
	uint32_t value = colour.value;

	if (colour.kind == COLOUR_BASIC)
		text_append(list, size, ";%u", base + value % 8 + (value < 8 ? 0 : BRIGHT));
	if (colour.kind == COLOUR_INDEXED)
		text_append(list, size, ";%u;5;%u", base + EXTENDED, value);
	if (colour.kind == COLOUR_RGB)
		text_append(list, size, ";%u;2;%u;%u;%u", base + EXTENDED, value >> 16,
			    value >> 8 & 0xff, value & 0xff);
}

static void start_painting(struct colours *colours)
{
	const struct style *style = &colours->style;
	char list[64] = "";

	for (unsigned i = BOLD; i <= CROSSED_OUT; i++)
		if (style->attributes & 1U << i)
			text_append(list, sizeof list, ";%u", i);
	if (!hides_text(style)) {
		describe_colour(list, sizeof list, style->foreground, FOREGROUND);
		describe_colour(list, sizeof list, style->background, BACKGROUND);
	}
	colours->is_painting = list[0];
	if (colours->is_painting)
		fprintf(colours->out, "\033[%sm", list + 1);
}

static void stop_painting(struct colours *colours)
{
	if (colours->is_painting)
		fputs(COLOURS_OFF, colours->out);
	colours->is_painting = false;
}

/* Reads "5;N" or "2;R;G;B", or their forms with colons. Returns how many parameters that took. */
static size_t read_colour(const struct parameter *at, size_t count, struct colour *colour)
{
	size_t size = count && at[0].value == 5 ? 2 : 4;
	uint32_t value = 0;

	if (count < size || (at[0].value != 5 && at[0].value != 2))
		return count;

	/* "2:SPACE:R:G:B" names a colour space first. */
	size_t skipped = size == 4 && count > 4 && at[0].after_colon && at[4].after_colon;

	for (size_t i = 1; i < size; i++)
		value = value << 8 | (at[skipped + i].value & 0xff);
	*colour =
		(struct colour){ .kind = size == 2 ? COLOUR_INDEXED : COLOUR_RGB, .value = value };
	return skipped + size;
}

/* Returns how many parameters it took. */
static size_t change_style(struct style *style, const struct parameter *at, size_t count)
{
	unsigned code = at->value;
	bool is_bright = code >= FOREGROUND + BRIGHT;
	unsigned base = (is_bright ? code - BRIGHT : code) / 10 * 10;
	struct colour unused;
	struct colour *colour = base == FOREGROUND   ? &style->foreground
				: base == BACKGROUND ? &style->background
						     : &unused;

	if (code == 0)
		*style = (struct style){ 0 };
	else if (code == UNDERLINED && count > 1 && at[1].after_colon && at[1].value == 0)
		style->attributes &= ~(1U << UNDERLINED);
	else if (code < 10)
		style->attributes |= 1U << code & SHOWN_ATTRIBUTES;
	else if (code == 22)
		style->attributes &= ~(1U << BOLD | 1U << FAINT);
	else if (code > 22 && code < FOREGROUND)
		style->attributes &= ~(1U << (code - 20));
	else if (code % 10 < EXTENDED)
		*colour = (struct colour){ .kind = COLOUR_BASIC,
					   .value = code % 10 + (is_bright ? 8 : 0) };
	else if (is_bright || base < FOREGROUND || base > UNDERLINE_COLOUR)
		return 1;
	else if (code % 10 == DEFAULT)
		*colour = (struct colour){ .kind = COLOUR_DEFAULT };
	else
		return 1 + read_colour(at + 1, count - 1, colour);
	return 1;
}

static void take_style(struct colours *colours, const struct token *token)
{
	stop_painting(colours);
	if (!token->count)
		colours->style = (struct style){ 0 };
	for (size_t i = 0; i < token->count;)
		i += token->parameters[i].after_colon
			     ? 1
			     : change_style(&colours->style, token->parameters + i,
					    token->count - i);
}

/* A carriage return starts a new line too, or what follows could overwrite this one. */
static void end_line(struct colours *colours, bool is_return)
{
	stop_painting(colours);
	if (is_return ? colours->within_line : !colours->after_return)
		fputc('\n', colours->out);
	colours->after_return = is_return && (colours->within_line || colours->after_return);
	colours->within_line = false;
}

static void show(struct colours *colours, const char *bytes, size_t size)
{
	char escaped[4 * SEQUENCE_MOST + 1];

	if (!colours->is_painting)
		start_painting(colours);
	colours->within_line = true;
	colours->after_return = false;
	/* A longer token is a run of ASCII, which can be cut anywhere. */
	for (size_t done = 0; done < size; done += SEQUENCE_MOST) {
		text_escape(escaped, sizeof escaped, bytes + done,
			    size - done < SEQUENCE_MOST ? size - done : SEQUENCE_MOST);
		fputs(*bytes == '\t' ? "\t" : escaped, colours->out);
	}
}

static void take_token(void *context, const struct token *token)
{
	struct colours *colours = context;
	bool is_csi = token->kind == TOKEN_CSI;

	if (is_csi && text_equal(token->name, "m"))
		take_style(colours, token);
	else if (token->bytes[0] == '\n' || token->bytes[0] == '\r')
		end_line(colours, token->bytes[0] == '\r');
	/* grep and gcc erase the rest of the line with each change of colour. */
	else if (!is_csi || !text_equal(token->name, "K"))
		show(colours, token->bytes, token->size);
}

void colours_print(struct colours *colours, FILE *out, const char *bytes, size_t size)
{
	colours->out = out;
	lexer_feed(&colours->lexer, bytes, size, take_token, colours);
	stop_painting(colours);
}

void colours_finish(struct colours *colours, FILE *out)
{
	colours->out = out;
	lexer_finish(&colours->lexer, take_token, colours);
	stop_painting(colours);
	*colours = (struct colours){ 0 };
}
