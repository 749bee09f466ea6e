#include "task/terminal/detach_keys.h"

#include "base/text.h"
#include "task/terminal/escapes.h"

#include <sys/ttydefaults.h>

enum key { OTHER, FIRST, SECOND, NO_PRESS };

/* Modifiers are sent as one more than their bits. */
enum { CONTROL = 4, LOCKS = 64 | 128, RELEASED = 3, XTERMS_KEY = 27 };
enum { FIRST_MODIFIER_KEY = 57441, LAST_MODIFIER_KEY = 57454, KEY_MOST = 32 };

static enum key key_of(unsigned code, unsigned modifiers)
{
	if (((modifiers - 1) & ~(unsigned)LOCKS) != CONTROL)
		return OTHER;
	return code == 'p' || code == 'P' ? FIRST : code == 'q' || code == 'Q' ? SECOND : OTHER;
}

/* "CSI CODE[:OTHERS];MODIFIERS[:EVENT] u" from kitty, and "CSI 27;MODIFIERS;CODE ~" from xterm. */
static void read_sequence(void *context, const struct token *token)
{
	enum key *key = context;
	unsigned fields[3] = { 0 };
	unsigned event = 0;
	size_t count = 0;

	for (size_t i = 0; token->kind == TOKEN_CSI && i < token->count; i++) {
		const struct parameter *parameter = &token->parameters[i];

		if (!parameter->after_colon && count < COUNT(fields))
			fields[count++] = parameter->value;
		else if (count == 2)
			event = parameter->value;
	}
	if (!count)
		return;
	if (text_equal(token->name, "~") && fields[0] == XTERMS_KEY)
		*key = key_of(fields[2], fields[1]);
	if (text_equal(token->name, "u"))
		*key = event == RELEASED || (fields[0] >= FIRST_MODIFIER_KEY &&
					     fields[0] <= LAST_MODIFIER_KEY)
			       ? NO_PRESS
			       : key_of(fields[0], fields[1]);
}

/* A terminal sends a key in one piece, and Escape alone must not wait for more. */
static enum key next_key(const char *bytes, size_t size, size_t *length)
{
	enum key key = bytes[0] == CTRL('P') ? FIRST : bytes[0] == CTRL('Q') ? SECOND : OTHER;
	size_t end = 2;

	*length = 1;
	if (size <= end || bytes[0] != '\033' || bytes[1] != '[')
		return key;
	while (end < size && end < KEY_MOST && bytes[end] >= '0' && bytes[end] <= ';')
		end++;
	if (end == size || (bytes[end] != 'u' && bytes[end] != '~'))
		return key;
	*length = end + 1;
	lexer_feed(&(struct lexer){ 0 }, bytes, *length, read_sequence, &key);
	return key;
}

size_t detach_keys_sift(struct detach_keys *keys, const char *typed, size_t size, char *passed)
{
	char *end = passed;

	for (size_t at = 0, length; at < size && !keys->were_typed; at += length) {
		enum key key = next_key(typed + at, size - at, &length);
		bool goes_on =
			keys->held && key == NO_PRESS && keys->held + length <= DETACH_HELD_MOST;

		keys->were_typed = keys->held && key == SECOND;
		if (keys->were_typed)
			break;
		if (!goes_on) {
			end = mempcpy(end, keys->holding, keys->held);
			keys->held = 0;
		}
		if (goes_on || key == FIRST) {
			memcpy(keys->holding + keys->held, typed + at, length);
			keys->held += length;
		} else {
			end = mempcpy(end, typed + at, length);
		}
	}
	return (size_t)(end - passed);
}
