#include "worktree/host/plain_config.h"

#include "base/files.h"
#include "base/text.h"

#include <ctype.h>

#define BLANKS " \t"

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, BLANKS);
}

static bool is_over(const char *text)
{
	return strchr("#;", *skip_blanks(text)) != NULL;
}

static const char *take_name(const char **text)
{
	size_t length = isalpha((unsigned char)**text) ? strspn(*text, TEXT_ALPHANUMERIC "-") : 0;
	char *name = pool_slice(*text, length);

	for (size_t i = 0; i < length; i++)
		name[i] = (char)tolower(name[i]);
	*text += length;
	return length ? name : NULL;
}

/* [name] or [name "subsection"], behind the bracket. */
static const char *parse_section(const char *text)
{
	const char *name = take_name(&text);
	const char *inner = text_after(text, " \"");
	size_t length = inner ? strcspn(inner, "\"\\") : 0;
	const char *rest = inner ? text_after(inner + length, "\"]") : text_after(text, "]");

	if (!name || !rest || !is_over(rest))
		return NULL;
	return inner ? pool_format("%s.%.*s", name, (int)length, inner) : name;
}

static char unescape(char letter)
{
	if (letter == '\\' || letter == '"')
		return letter;
	return (char)(letter == 'n' ? '\n' : letter == 't' ? '\t' : '\0');
}

static const char *parse_value(const char *text)
{
	char *value = pool_zeroed(strlen(text) + 1);
	char *end = value;
	bool quoted = false;

	for (text = skip_blanks(text); *text && (quoted || !is_over(text)); text++) {
		/* Versions differ on a tab, and none keeps a blank that follows "". */
		if (!quoted && (*text == '\t' || (*text == ' ' && end == value)))
			return NULL;
		if (*text == '"')
			quoted = !quoted;
		else if (!(*end++ = (char)(*text == '\\' ? unescape(*++text) : *text)))
			return NULL;
	}
	return quoted ? NULL : value;
}

static const char *parse_setting(const char *section, const char *text)
{
	const char *name = take_name(&text);
	const char *assigned = text_after(skip_blanks(text), "=");
	const char *value = assigned ? parse_value(assigned) : NULL;

	if (!section || !name || (assigned ? !value : *skip_blanks(text) != '\0'))
		return NULL;
	return pool_format("%s.%s%s%s", section, name, value ? "\n" : "", value ? value : "");
}

bool plain_config_parse_alone(const char *text, strings *settings)
{
	strings lines = text_split(text, strlen(text), '\n');
	const char *section = NULL;

	FOR_EACH (line, lines) {
		const char *start = skip_blanks(*line);
		const char *setting = NULL;

		if (strlen(start) > KIB(4) || strchr(start, '\r'))
			return false;
		if (is_over(start))
			continue;
		if (*start == '[' ? !(section = parse_section(start + 1))
				  : !(setting = parse_setting(section, start)))
			return false;
		if (setting)
			APPEND(*settings, setting);
	}
	return true;
}

bool plain_config_parse(const char *text, strings *settings)
{
	strings found = { 0 };

	if (!plain_config_parse_alone(text, &found))
		return false;
	FOR_EACH (setting, found)
		if (text_after(*setting, "include"))
			return false;
	strings_extend(settings, found.items);
	return true;
}

bool plain_config_read(const char *path, strings *settings)
{
	size_t size = 0;
	const char *text = read_file(AT_FDCWD, path, MIB(1), &size);

	return text ? strlen(text) == size && plain_config_parse(text, settings) : errno == ENOENT;
}
