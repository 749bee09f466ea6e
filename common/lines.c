#include "common/lines.h"

#include "base/text.h"

struct lines lines_of_text(const char *text)
{
	text = text_after(text, "\xef\xbb\xbf") ?: text;
	return (struct lines){ .rest = text, .left = strlen(text), .ends_at_cr = true };
}

bool lines_next(struct lines *lines)
{
	const char *text = lines->rest;
	size_t used = 0;

	if (!lines->left)
		return false;
	while (used < lines->left && text[used] != '\n' &&
	       !(lines->ends_at_cr && text[used] == '\r'))
		used++;
	lines->text = text;
	lines->length = used;
	lines->number++;
	if (used + 1 < lines->left && text[used] == '\r' && text[used + 1] == '\n')
		used++;
	used += used < lines->left;
	lines->rest += used;
	lines->left -= used;
	return true;
}

ssize_t line_read(FILE *stream, char *line, size_t size)
{
	size_t kept = 0;
	ssize_t length = 0;
	int byte;

	for (; (byte = getc_unlocked(stream)) != EOF && byte != '\n'; length++)
		if (kept + 1 < size)
			line[kept++] = (char)byte;
	line[kept] = '\0';
	return byte == EOF ? -1 : length;
}
