#include "task/terminal/screen_filter.h"

#include "base/text.h"

#include <fnmatch.h>

/* Terminals have stacks of 8 or 10, and drop the oldest entry, which is the user's. */
enum { STACK_MOST = 4 };

enum { ORIGIN_MODE = 6, AUTOWRAP = 7, SAVED_CURSOR = 1048, SAVED_CURSOR_AND_SCREEN = 1049 };

/* clang-format off */

#define OFF_BY_DEFAULT(n) .number = (n), .change = "\033[?" #n "h", .undo = "\033[?" #n "l"
#define ON_BY_DEFAULT(n) .number = (n), .change = "\033[?" #n "l", .undo = "\033[?" #n "h", .is_on = true

enum { ROW_KEYPAD, ROW_INSERT };

static const struct mode {
	unsigned number; /* of a DEC private mode */
	const char *change;
	const char *undo;
	bool is_on;
	bool is_screen;
	bool sends_input;
} modes[] = {
	[ROW_KEYPAD] = { .change = "\033=", .undo = "\033>" },
	[ROW_INSERT] = { .change = "\033[4h", .undo = "\033[4l" },
	{ OFF_BY_DEFAULT(6) },				/* origin */
	{ OFF_BY_DEFAULT(47), .is_screen = true },	/* the alternate screen */
	{ OFF_BY_DEFAULT(1047), .is_screen = true },
	{ OFF_BY_DEFAULT(1049), .is_screen = true },
	{ OFF_BY_DEFAULT(1) },				/* application cursor keys */
	{ OFF_BY_DEFAULT(5) },				/* reverse video */
	{ ON_BY_DEFAULT(7) },				/* autowrap */
	{ OFF_BY_DEFAULT(12) },				/* blinking cursor */
	{ ON_BY_DEFAULT(25) },				/* visible cursor */
	{ OFF_BY_DEFAULT(45) },				/* reverse wrap */
	{ OFF_BY_DEFAULT(66) },				/* application keypad */
	{ OFF_BY_DEFAULT(69) },				/* left and right margins */
	{ OFF_BY_DEFAULT(9), .sends_input = true },	/* mouse reports */
	{ OFF_BY_DEFAULT(1000), .sends_input = true },
	{ OFF_BY_DEFAULT(1002), .sends_input = true },
	{ OFF_BY_DEFAULT(1003), .sends_input = true },
	{ OFF_BY_DEFAULT(1005) },			/* their encodings */
	{ OFF_BY_DEFAULT(1015) },
	{ OFF_BY_DEFAULT(1006) },
	{ OFF_BY_DEFAULT(1016) },
	{ OFF_BY_DEFAULT(1004), .sends_input = true },	/* focus reports */
	{ OFF_BY_DEFAULT(1007) },			/* the wheel as cursor keys */
	{ OFF_BY_DEFAULT(2004) },			/* bracketed paste */
	{ OFF_BY_DEFAULT(2026) },			/* synchronised output */
	{ OFF_BY_DEFAULT(2027) },			/* grapheme clusters */
	{ OFF_BY_DEFAULT(2031), .sends_input = true },	/* colour scheme reports */
	{ OFF_BY_DEFAULT(2048), .sends_input = true },	/* size reports */
};

_Static_assert(COUNT(modes) <= 64, "a mode is a bit of a uint64_t");

/* Each is sent if the task has ever touched its state: a restored cursor can bring an old one back. */
enum reset { NO_RESET, ATTRIBUTES, CHARSETS, LINK, PROGRESS, CURSOR_SHAPE, KEY_MODIFIERS, MARGINS, CURSOR_SAVE };

static const char *const resets[] = {
	[ATTRIBUTES] = "\033[10m\033[0m", /* Linux's console keeps its font across SGR 0 */
	[CHARSETS] = "\033(B\033)B\017",
	[LINK] = "\033]8;;\033\\",
	[PROGRESS] = "\033]9;4;0\033\\",
	[CURSOR_SHAPE] = "\033[0 q",
	[KEY_MODIFIERS] = "\033[>4m",
	[MARGINS] = "\0337\033[r\0338", /* by itself it would move the cursor to the top */
	[CURSOR_SAVE] = "\0337", /* last, so that the attributes it saves are the plain ones */
};

/* clang-format on */

static uint64_t bit_of(const struct mode *mode)
{
	return UINT64_C(1) << (mode - modes);
}

static const struct mode *find_mode(unsigned number)
{
	for (size_t i = 0; number && i < COUNT(modes); i++)
		if (modes[i].number == number)
			return &modes[i];
	return NULL;
}

static bool is_applied(const struct screen_filter *filter, const struct mode *mode)
{
	return filter->modes_applied & bit_of(mode);
}

static bool is_alternate(uint64_t set)
{
	for (size_t i = 0; i < COUNT(modes); i++)
		if (modes[i].is_screen && (set & bit_of(&modes[i])))
			return true;
	return false;
}

static unsigned *keyboard_levels(struct screen_filter *filter)
{
	return &filter->keyboard_levels[is_alternate(filter->modes_applied)];
}

static void forget_wanted(struct screen_filter *filter)
{
	filter->modes_wanted = 0;
	filter->keyboard_wanted[false] = filter->keyboard_wanted[true] = 0;
	filter->key_modifiers_wanted = 0;
}

static void pop_keyboard_levels(struct screen_filter *filter, unsigned *levels, unsigned count)
{
	count = count < *levels ? count : *levels;
	*levels -= count;
	if (count)
		fprintf(filter->out, "\033[<%uu", count);
}

static void note_cursor_saved(struct screen_filter *filter)
{
	filter->saved_origin_mode |= is_applied(filter, find_mode(ORIGIN_MODE));
	filter->to_reset |= 1U << CURSOR_SAVE;
}

static void note_cursor_restored(struct screen_filter *filter)
{
	if (filter->saved_origin_mode)
		filter->modes_applied |= bit_of(find_mode(ORIGIN_MODE));
}

static void apply_mode(struct screen_filter *filter, const struct mode *mode, bool changed)
{
	/* The alternate screen has a stack of its own, which is out of reach from the main one. */
	if (mode->is_screen && !changed)
		pop_keyboard_levels(filter, &filter->keyboard_levels[true], STACK_MOST);
	if (mode->number == SAVED_CURSOR_AND_SCREEN)
		(changed ? note_cursor_saved : note_cursor_restored)(filter);
	fputs(changed ? mode->change : mode->undo, filter->out);
	filter->modes_applied &= ~bit_of(mode);
	filter->modes_applied |= changed ? bit_of(mode) : 0;
	filter->expects_input |= changed && mode->sends_input;
}

static void set_mode(struct screen_filter *filter, const struct mode *mode, bool on)
{
	bool changed = on != mode->is_on;

	filter->modes_wanted &= ~bit_of(mode);
	filter->modes_wanted |= changed ? bit_of(mode) : 0;
	if (mode->is_screen && !changed)
		filter->keyboard_wanted[true] = 0;
	if (filter->has_input || !mode->sends_input || (!changed && is_applied(filter, mode)))
		apply_mode(filter, mode, changed);
}

/* The rules. Each returns whether the token passes as it is. */

static unsigned parameter(const struct token *token, size_t index)
{
	return index < token->count ? token->parameters[index].value : 0;
}

static bool on_private_modes(struct screen_filter *filter, const struct token *token)
{
	bool on = token->name[1] == 'h';

	for (size_t i = 0; i < token->count; i++) {
		const struct mode *mode = find_mode(parameter(token, i));

		if (mode) {
			set_mode(filter, mode, on);
		} else if (parameter(token, i) == SAVED_CURSOR) {
			(on ? note_cursor_saved : note_cursor_restored)(filter);
			fputs(on ? "\0337" : "\0338", filter->out);
		}
	}
	return false;
}

static bool on_ansi_modes(struct screen_filter *filter, const struct token *token)
{
	for (size_t i = 0; i < token->count; i++)
		if (parameter(token, i) == 4)
			set_mode(filter, &modes[ROW_INSERT], token->name[0] == 'h');
	return false;
}

static bool on_keypad(struct screen_filter *filter, const struct token *token)
{
	set_mode(filter, &modes[ROW_KEYPAD], token->name[0] == '=');
	return false;
}

static bool on_cursor(struct screen_filter *filter, const struct token *token)
{
	(strchr("7s", token->name[0]) ? note_cursor_saved : note_cursor_restored)(filter);
	return true;
}

/* The real one would also reset what the user has set, such as a theme. */
static bool on_full_reset(struct screen_filter *filter, const struct token *token)
{
	(void)token;
	screen_filter_undo(filter);
	forget_wanted(filter);
	fputs("\033[H\033[2J", filter->out);
	return false;
}

/* By the book it turns autowrap off, and some terminals do. */
static bool on_soft_reset(struct screen_filter *filter, const struct token *token)
{
	(void)token;
	filter->modes_applied |= bit_of(find_mode(AUTOWRAP));
	return true;
}

static bool on_query(struct screen_filter *filter, const struct token *token)
{
	(void)token;
	filter->expects_input |= filter->has_input;
	return filter->has_input;
}

/* What the user last copied may well be a password. */
static bool on_clipboard_query(struct screen_filter *filter, const struct token *token)
{
	(void)filter;
	(void)token;
	return false;
}

/* In one spelling, so that the terminal's count of them is ours. */
static bool on_status_query(struct screen_filter *filter, const struct token *token)
{
	if (!on_query(filter, token))
		return false;
	if (parameter(token, 0) == 5) {
		fputs(STATUS_QUERY, filter->out);
		filter->status_queries++;
	}
	return token->count == 1 && parameter(token, 0) == 6;
}

static bool on_graphics_query(struct screen_filter *filter, const struct token *token)
{
	return (parameter(token, 1) == 1 || parameter(token, 1) == 4) && on_query(filter, token);
}

static void push_title(struct screen_filter *filter)
{
	if (filter->titles < STACK_MOST) {
		fputs("\033[22;0t", filter->out);
		filter->titles++;
	}
}

static void pop_title(struct screen_filter *filter)
{
	if (filter->titles) {
		fputs("\033[23;0t", filter->out);
		filter->titles--;
	}
}

static bool on_title(struct screen_filter *filter, const struct token *token)
{
	(void)token;
	if (!filter->titles)
		push_title(filter);
	return true;
}

/* Sizes may be asked for. The window is not moved or resized, and its title is not read. */
static bool on_window(struct screen_filter *filter, const struct token *token)
{
	unsigned operation = parameter(token, 0);

	if (operation == 22)
		push_title(filter);
	if (operation == 23)
		pop_title(filter);
	return token->count == 1 && (operation == 14 || operation == 16 || operation == 18) &&
	       on_query(filter, token);
}

static bool on_key_modifiers(struct screen_filter *filter, const struct token *token)
{
	if (parameter(token, 0) != 4)
		return false;
	filter->key_modifiers_wanted = parameter(token, 1);
	return !filter->is_replay;
}

/* 3 erases the lines that have scrolled off, which by now are the user's. */
static bool on_erase(struct screen_filter *filter, const struct token *token)
{
	return !filter->is_replay || parameter(token, 0) != 3;
}

static bool on_event(struct screen_filter *filter, const struct token *token)
{
	(void)token;
	return !filter->is_replay;
}

/* The second parameter of "=" says whether to replace the flags, add them or take them away. */
static void note_keyboard(struct screen_filter *filter, const struct token *token)
{
	unsigned *wanted = &filter->keyboard_wanted[is_alternate(filter->modes_wanted)];
	unsigned flags = token->name[0] == '<' ? 0 : parameter(token, 0);
	unsigned how = token->name[0] == '=' ? parameter(token, 1) : 0;

	*wanted = how == 2 ? *wanted | flags : how == 3 ? *wanted & ~flags : flags;
}

/* Kitty's keyboard protocol: push, pop, or set the top. The user's own levels stay untouched. */
static bool on_keyboard(struct screen_filter *filter, const struct token *token)
{
	unsigned *levels = keyboard_levels(filter);

	note_keyboard(filter, token);
	if (filter->is_replay)
		return false;
	if (token->name[0] == '<') {
		pop_keyboard_levels(filter, levels, parameter(token, 0) ?: 1);
		return false;
	}
	if (token->name[0] == '=' && !*levels) {
		fputs("\033[>0u", filter->out);
		++*levels;
	} else if (token->name[0] == '>') {
		if (*levels == STACK_MOST)
			return false;
		++*levels;
	}
	/* With it, the terminal may report the release of a key. */
	filter->expects_input |= filter->has_input;
	return true;
}

static bool on_sixels(struct screen_filter *filter, const struct token *token)
{
	(void)filter;
	return token->name[1 + strspn(token->name + 1, TEXT_DIGITS ";")] == 'q';
}

/* clang-format off */

/* The first row whose pattern matches a token's name decides. A row without `check` passes it. */
static const struct rule {
	enum token_kind kind;
	const char *pattern;
	bool (*check)(struct screen_filter *filter, const struct token *token);
	enum reset reset;
} rules[] = {
#define CSI(glob) .kind = TOKEN_CSI, .pattern = (glob)
	{ CSI("m"), .reset = ATTRIBUTES },
	{ CSI("J"), .check = on_erase },
	{ CSI("[@A-MPSTXZ`abdef]") },			/* move, erase, insert, scroll, repeat */
	{ CSI("[?][JK]") },				/* erase selectively */
	{ CSI("$[rtvxz]") },				/* rectangles */
	{ CSI("[?][hl]"), .check = on_private_modes },
	{ CSI("[hl]"), .check = on_ansi_modes },
	{ CSI("r"), .reset = MARGINS },
	{ CSI("[su]"), .check = on_cursor },
	{ CSI(" q"), .reset = CURSOR_SHAPE },
	{ CSI("!p"), .check = on_soft_reset },
	{ CSI("t"), .check = on_window },
	{ CSI(">m"), .check = on_key_modifiers, .reset = KEY_MODIFIERS },
	{ CSI("[<=>]u"), .check = on_keyboard },
	{ CSI("n"), .check = on_status_query },
	{ CSI("c"), .check = on_query },		/* device attributes */
	{ CSI("[=>]c"), .check = on_query },
	{ CSI(">q"), .check = on_query },		/* version */
	{ CSI("[?][mnu]"), .check = on_query },		/* key modifiers, status, keyboard protocol */
	{ CSI("$p"), .check = on_query },		/* modes */
	{ CSI("[?]$p"), .check = on_query },
	{ CSI("[?]S"), .check = on_graphics_query },
#define ESCAPE(glob) .kind = TOKEN_ESCAPE, .pattern = (glob)
	{ ESCAPE("[()][B0]"), .reset = CHARSETS },	/* ASCII and line drawing */
	{ ESCAPE("[DEM]") },				/* a line down or up */
	{ ESCAPE("[78]"), .check = on_cursor },
	{ ESCAPE("[=>]"), .check = on_keypad },
	{ ESCAPE("c"), .check = on_full_reset },
#define STRING(glob) .kind = TOKEN_STRING, .pattern = (glob)
	{ STRING("][012];*"), .check = on_title },
	{ STRING("]8;*"), .reset = LINK },
	{ STRING("]9;4;*"), .reset = PROGRESS },
	{ STRING("]9;[!0-9]*"), .check = on_event },	/* notifications */
	{ STRING("]777;notify;*"), .check = on_event },
	{ STRING("]133;*") },				/* marks of a shell's prompt */
	{ STRING("]52;*[?]*"), .check = on_clipboard_query },
	{ STRING("]52;*"), .check = on_event },		/* copying to the clipboard */
	/* Colours can only be asked for, as a reset would not bring back those of a user's theme. */
	{ STRING("]1[0-9];[?]"), .check = on_query },
	{ STRING("]4;[0-9];[?]"), .check = on_query },
	{ STRING("]4;[0-9][0-9];[?]"), .check = on_query },
	{ STRING("]4;[0-9][0-9][0-9];[?]"), .check = on_query },
	{ STRING("P[$+]q*"), .check = on_query },	/* settings and capabilities */
	{ STRING("P*"), .check = on_sixels },
};

/* clang-format on */

static bool admit_sequence(struct screen_filter *filter, const struct token *token)
{
	for (const struct rule *rule = rules; rule < rules + COUNT(rules); rule++) {
		if (rule->kind != token->kind || fnmatch(rule->pattern, token->name, 0) != 0)
			continue;
		filter->passed_escapes = true;
		if (rule->check && !rule->check(filter, token))
			return false;
		filter->to_reset |= 1U << rule->reset;
		return true;
	}
	return false;
}

static bool admit(struct screen_filter *filter, const struct token *token)
{
	unsigned char first = (unsigned char)token->bytes[0];

	switch (token->kind) {
	case TOKEN_TEXT:
		return true;
	case TOKEN_CONTROL:
		/* From BEL to SI. SO shifts to the second character set. */
		filter->to_reset |= first == '\016' ? 1U << CHARSETS : 0;
		return first == '\a' ? !filter->is_replay : first > '\a' && first <= '\017';
	case TOKEN_NOT_UTF8:
		/* To a terminal of 8 bits these are letters, and those below them C1 controls. */
		return first >= 0xa0;
	default:
		return admit_sequence(filter, token);
	}
}

static void take_token(void *context, const struct token *token)
{
	struct screen_filter *filter = context;

	if (admit(filter, token))
		fwrite(token->bytes, 1, token->size, filter->out);
}

void screen_filter_feed(struct screen_filter *filter, const char *bytes, size_t size)
{
	lexer_feed(&filter->lexer, bytes, size, take_token, filter);
}

/* Returns whether that has left the cursor at the top, as the end of origin mode does. */
static bool undo_modes(struct screen_filter *filter)
{
	bool is_at_top = false;

	/* More than once only if leaving the alternate screen has brought origin mode back. */
	for (size_t i = 0; filter->modes_applied; i = (i + 1) % COUNT(modes)) {
		if (!is_applied(filter, &modes[i]))
			continue;
		apply_mode(filter, &modes[i], false);
		if (modes[i].number == ORIGIN_MODE || modes[i].number == SAVED_CURSOR_AND_SCREEN)
			is_at_top = modes[i].number == ORIGIN_MODE;
	}
	return is_at_top;
}

void screen_filter_undo(struct screen_filter *filter)
{
	bool is_at_top = undo_modes(filter);

	pop_keyboard_levels(filter, &filter->keyboard_levels[false], STACK_MOST);
	while (filter->titles)
		pop_title(filter);
	for (size_t i = NO_RESET + 1; i < COUNT(resets); i++)
		if (filter->to_reset & 1U << i)
			fputs(resets[i], filter->out);
	/* Below all that is on the screen, rather than over it. */
	if (is_at_top)
		fputs("\033[9999;1H\n", filter->out);
	filter->to_reset = 0;
	filter->saved_origin_mode = false;
}

/* For the screen that is shown. Ctrl-C would stop being a signal, so only if the task has the keys.
 */
static void redo_keyboard(struct screen_filter *filter)
{
	unsigned *levels = keyboard_levels(filter);
	unsigned flags = filter->keyboard_wanted[is_alternate(filter->modes_applied)];

	if (!filter->has_input)
		return;
	if (flags && !*levels) {
		fprintf(filter->out, "\033[>%uu", flags);
		++*levels;
		filter->expects_input = true;
	}
	if (filter->key_modifiers_wanted && !(filter->to_reset & 1U << KEY_MODIFIERS)) {
		fprintf(filter->out, "\033[>4;%um", filter->key_modifiers_wanted);
		filter->to_reset |= 1U << KEY_MODIFIERS;
	}
}

void screen_filter_redo(struct screen_filter *filter)
{
	redo_keyboard(filter);
	for (const struct mode *mode = modes; mode < modes + COUNT(modes); mode++)
		if ((filter->modes_wanted & bit_of(mode)) && !is_applied(filter, mode))
			set_mode(filter, mode, !mode->is_on);
	redo_keyboard(filter);
}

void screen_filter_finish(struct screen_filter *filter)
{
	lexer_finish(&filter->lexer, take_token, filter);
	forget_wanted(filter);
}
