#include "base/error.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_set(struct error *err, int status, int code, const char *format, ...)
{
	va_list arguments;

	*err = (struct error){ .status = status, .code = code };
	va_start(arguments, format);
	vsnprintf(err->text, sizeof err->text, format, arguments);
	va_end(arguments);
	if (code)
		text_append(err->text, sizeof err->text, ": %s", strerror(code));
}

void error_prefix(struct error *err, const char *format, ...)
{
	char text[sizeof err->text];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof text, format, arguments);
	va_end(arguments);
	text_append(text, sizeof text, ": %s", err->text);
	memcpy(err->text, text, sizeof text);
}

void error_advise(struct error *err, const char *format, ...)
{
	char advice[sizeof err->text];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(advice, sizeof advice, format, arguments);
	va_end(arguments);
	text_append(err->text, sizeof err->text, "; %s", advice);
}

void error_name_step(struct error *err, const char *step)
{
	/* The innermost name is the most exact. */
	if (!err->step[0])
		text_copy(err->step, sizeof err->step, step);
}

void error_end_texts(struct error *err)
{
	err->step[sizeof err->step - 1] = '\0';
	err->text[sizeof err->text - 1] = '\0';
}
