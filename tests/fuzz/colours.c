/* Stored output on its way to a terminal. The first byte says where the pieces end. */
#include "tests/fuzz/fuzz.h"

#include "cli/colours.h"

#include <stdlib.h>

/* Returns where the sequence ends. */
static const char *check_style(const char *at)
{
	char *end;

	assert(*at == '[');
	do {
		unsigned long code = strtoul(at + 1, &end, 10);

		assert(end > at + 1 && code != 5 && code != 6 && code != 8);
		assert(code < 10 || code >= 30);
		if (code == 38 || code == 48)
			for (int left = strtoul(end + 1, &end, 10) == 5 ? 1 : 3; left; left--)
				assert(*end == ';' && strtoul(end + 1, &end, 10) <= 255);
		at = end;
	} while (*at == ';');
	assert(*at == 'm');
	return at + 1;
}

static void check_output(const char *at)
{
	bool is_painting = false;

	while (*at) {
		size_t length = strcspn(at, "\033\n\t");

		if (length) {
			check_printable(pool_slice(at, length));
			at += length;
		} else if (*at == '\033') {
			is_painting = !text_after(at, COLOURS_OFF);
			at = check_style(at + 1);
		} else {
			assert(*at++ == '\t' || !is_painting);
		}
	}
	assert(!is_painting);
}

static void fuzz(struct slice input)
{
	struct colours colours = { 0 };
	size_t step = input.size ? 1 + (unsigned char)input.bytes[0] : 1;
	char *bytes;
	size_t size;
	FILE *out = open_memstream(&bytes, &size);

	for (size_t at = 1; at < input.size; at += step)
		colours_print(&colours, out, input.bytes + at,
			      input.size - at < step ? input.size - at : step);
	colours_finish(&colours, out);
	fclose(out);
	assert(strlen(bytes) == size);
	check_output(bytes);
	free(bytes);
}
