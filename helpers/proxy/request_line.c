#include "helpers/proxy/request_line.h"

#include "helpers/proxy/http.h"

#include <ctype.h>

bool line_is_blank(char byte)
{
	return byte && strchr(" \t\v\f\r\x1c\x1d\x1e\x1f\x85\xa0", byte);
}

static bool ends_with(const struct request_line *line, const char *text)
{
	uint64_t last = line->last;

	for (size_t i = strlen(text); i--; last >>= 8)
		if ((char)last != text[i])
			return false;
	return true;
}

static bool word_is(const struct request_line *line, const char *text)
{
	return line->length == strlen(text) && ends_with(line, text);
}

static enum line_kind end_word(struct request_line *line)
{
	if (line->word == 0)
		line->gets = word_is(line, "get");
	line->word += line->length > 0;
	line->length = line->last = 0;
	/* Some servers allow spaces in a path; otherwise the version is the third word or none. */
	return line->word > 2 && !line->has_path ? LINE_OTHER : LINE_UNDECIDED;
}

static enum line_kind take_byte(struct request_line *line, char byte, bool web_port)
{
	if (byte == '\n' || (!byte && !line->has_path))
		return LINE_OTHER;
	if (line_is_blank(byte))
		return end_word(line);
	if (line->word == 0 && !strchr(HTTP_TOKEN, byte))
		return LINE_OTHER;
	line->length++;
	line->last = line->last << 8 | (uint8_t)tolower((unsigned char)byte);
	if (line->word == 1)
		line->has_path |=
			word_is(line, "/") || word_is(line, "*") || ends_with(line, "://");
	if (line->word > 1 && word_is(line, "http/"))
		return LINE_REQUEST;
	return line->has_path && (web_port || line->gets) ? LINE_REQUEST : LINE_UNDECIDED;
}

enum line_kind request_line_read(struct request_line *line, struct slice bytes, bool web_port)
{
	enum line_kind kind = LINE_UNDECIDED;

	for (size_t i = 0; i < bytes.size && kind == LINE_UNDECIDED; i++)
		kind = take_byte(line, bytes.bytes[i], web_port);
	return kind;
}
