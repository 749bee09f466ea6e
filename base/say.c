#include "base/say.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

#define PREFIX "cordon: "
#define LINE_MOST ((size_t)4096)

static bool silenced;
static void (*diverted)(const char *line);
static char *gathered;
static size_t gathered_size;
static size_t passing; /* the width of what say_in_passing() has left on the line */
static const char *line_start = "";
static const char *line_end = "\n";

__attribute__((format(printf, 1, 0))) static void speak(const char *format, va_list arguments)
{
	char raw[LINE_MOST];
	char line[sizeof PREFIX + 4 * LINE_MOST + sizeof "\r\n"] = PREFIX;

	vsnprintf(raw, sizeof raw, format, arguments);
	text_escape(line + strlen(PREFIX), sizeof line - strlen(PREFIX), raw, strlen(raw));
	text_append(line, sizeof line, "%s", line_end);
	say_in_passing("");
	if (diverted)
		diverted(line);
	else if (gathered)
		text_append(gathered, gathered_size, "%s%s", gathered[0] ? "; " : "",
			    text_printable(raw));
	else
		fprintf(stderr, "%s%s", line_start, line);
}

void say_into(void (*sink)(const char *line))
{
	diverted = sink;
}

void say_gather(char *buffer, size_t size)
{
	gathered = buffer;
	gathered_size = size;
}

/* With spaces, which every terminal understands. */
void say_in_passing(const char *text)
{
	char line[64] = "";

	if (text[0] && !silenced)
		text_append(line, sizeof line, PREFIX "%s", text);
	if (line[0] || passing)
		fprintf(stderr, "\r%-*s\r", (int)passing, line);
	passing = strlen(line);
}

void say(const char *format, ...)
{
	va_list arguments;

	if (silenced)
		return;
	va_start(arguments, format);
	speak(format, arguments);
	va_end(arguments);
}

void complain(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	speak(format, arguments);
	va_end(arguments);
}

void complain_of(const struct error *err)
{
	complain("%s%s%s", err->step, err->step[0] ? ": " : "", err->text);
}

void say_quietly(bool quiet)
{
	silenced = quiet;
}

void say_with_prefix(const char *prefix)
{
	line_start = prefix;
}

void say_with_returns(bool returns)
{
	line_end = returns ? "\r\n" : "\n";
}
