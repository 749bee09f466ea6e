#include "task/terminal/last_output.h"

#include "base/text.h"

void last_output_add(struct last_output *last, const char *bytes, size_t size)
{
	if (size > LAST_OUTPUT_MOST) {
		bytes += size - LAST_OUTPUT_MOST;
		size = LAST_OUTPUT_MOST;
	}

	size_t at = last->total % LAST_OUTPUT_MOST;
	size_t first = size < LAST_OUTPUT_MOST - at ? size : LAST_OUTPUT_MOST - at;

	memcpy(last->bytes + at, bytes, first);
	memcpy(last->bytes, bytes + first, size - first);
	last->total += size;
}

const char *last_output_text(const struct last_output *last)
{
	size_t size = last->total < LAST_OUTPUT_MOST ? last->total : LAST_OUTPUT_MOST;
	char *text = pool_zeroed(size + 1);

	for (size_t i = 0; i < size; i++)
		text[i] = (char)(last->bytes[(last->total - size + i) % LAST_OUTPUT_MOST] ?: ' ');
	for (char *at = text; (at = strstr(at, "\033["));) {
		size_t length = 2 + strspn(at + 2, TEXT_DIGITS ";");

		memset(at, ' ', length + (at[length] == 'm'));
	}
	return text;
}
