#include "cli/init/formats.h"

#include "base/text.h"
#include "common/lines.h"
#include "common/patterns.h"

#include <ctype.h>
#include <fnmatch.h>

#define SPACE " \t\r\n"
#define QUOTES "\"'"

/* Every key repeats the name of its table, so a huge name would cost memory without end. */
enum { TABLE_MOST = 200 };
enum { URL_LINE_MOST = 4096, URLS_MOST = 100, PATTERN_MOST = 256 };

const char *format_key(const char *text, size_t length)
{
	char *key = pool_zeroed(length + 1);

	for (size_t from = 0, to = 0; from < length; from++)
		if (!strchr(SPACE QUOTES, text[from]))
			key[to++] = (char)(strchr("_.", text[from])
						   ? '-'
						   : tolower((unsigned char)text[from]));
	return key;
}

strings format_words(const char *text)
{
	strings words = { 0 };

	while (text += strspn(text, SPACE QUOTES), *text && !strchr("#;", *text)) {
		size_t length = strcspn(text, SPACE);
		size_t kept = length;

		while (strchr(QUOTES, text[kept - 1]))
			kept--;
		APPEND(words, pool_slice(text, kept));
		text += length;
	}
	return words;
}

/* Text pasted from a web page has no-break spaces, which npm and pip take for spaces. */
static const char *with_plain_spaces(const char *text)
{
	char *plain = pool_copy(text);

	for (char *at = plain; *at; at++)
		if (text_after(at, "\xc2\xa0"))
			at[0] = at[1] = ' ';
	return plain;
}

/* With their indentation and with the empty ones, but without those that are comments. */
static strings lines_of(const char *text)
{
	strings lines = { 0 };

	for (struct lines reader = lines_of_text(with_plain_spaces(text)); lines_next(&reader);) {
		char first = reader.text[strspn(reader.text, " \t")];

		if (first != '#' && first != ';')
			APPEND(lines, pool_slice(reader.text, reader.length));
	}
	return lines;
}

static struct tool_setting split_pair(const char *line, const char *separators)
{
	size_t length = strcspn(line, separators);

	return (struct tool_setting){ format_key(line, length),
				      format_words(line + length + (line[length] != '\0')) };
}

tool_settings format_pairs(const char *text)
{
	tool_settings found = { 0 };

	FOR_EACH (line, lines_of(text)) {
		/* npm takes nothing that stands in a section. */
		if ((*line)[strspn(*line, SPACE)] == '[')
			break;
		APPEND(found, split_pair(*line, "="));
	}
	return found;
}

/* Pairs whose values go on in lines that are indented further. An empty line has the key "". */
static tool_settings folded_pairs(const char *text, const char *separators)
{
	tool_settings pairs = { 0 };
	size_t open = 0;
	size_t depth = SIZE_MAX;

	FOR_EACH (line, lines_of(text)) {
		size_t indent = strspn(*line, SPACE);
		strings words = format_words(*line);

		if (pairs.items && indent > depth) {
			strings_extend(&pairs.items[open].words, words.items);
			continue;
		}
		if (words.count) {
			open = pairs.count;
			depth = (*line)[indent] == '[' ? SIZE_MAX : indent;
		}
		APPEND(pairs, split_pair(*line, separators));
	}
	return pairs;
}

tool_settings format_pip(const char *text)
{
	tool_settings found = { 0 };
	const char *section = "";

	FOR_EACH (pair, folded_pairs(text, "=:")) {
		bool install = text_after(section, "[install]");

		if (pair->key[0] == '[')
			section = pair->key;
		else if (install || text_after(section, "[global]"))
			APPEND(found, (struct tool_setting){ pair->key, pair->words, install });
	}
	return found;
}

/* One line of TOML: `key = "text"` or `key = { key = "text", ... }`, nested to any depth. */
static void read_toml_line(const char *at, const char *table, tool_settings *found)
{
	strings outer = { 0 };

	for (size_t length; length = strcspn(at, "=#"), at[length] == '=';) {
		const char *key = pool_format("%.*s%s", TABLE_MOST, table, format_key(at, length));

		at += length + 1 + strspn(at + length + 1, SPACE);
		if (*at == '{') {
			APPEND(outer, table);
			table = pool_format("%s-", key);
			at++;
			continue;
		}

		const char *end = *at && strchr(QUOTES, *at) ? strchr(at + 1, *at) : NULL;

		if (end)
			APPEND(*found,
			       (struct tool_setting){
				       key, format_words(pool_slice(at, (size_t)(end - at))) });
		at = end ? end : at;
		for (at += strcspn(at, ",}#"); *at && strchr(SPACE ",}", *at); at++)
			if (*at == '}' && outer.count)
				table = outer.items[--outer.count];
	}
}

tool_settings format_toml(const char *text)
{
	tool_settings found = { 0 };
	const char *table = "";

	FOR_EACH (line, lines_of(text)) {
		const char *name = text_after(*line + strspn(*line, SPACE), "[");

		if (name)
			table = pool_format("%s-", format_key(name, strcspn(name, "]")));
		else
			read_toml_line(*line, table, &found);
	}
	return found;
}

/* The same XML with no comments, and with what CDATA sections hold as plain text. */
static const char *plain_xml(const char *text)
{
	char *plain = pool_zeroed(strlen(text) + 1);

	for (char *end = plain; text && *text;) {
		if (text_after(text, "<!--"))
			text = (text = strstr(text + 4, "-->")) ? text + 3 : NULL;
		else if (text_after(text, "<![CDATA["))
			text += strlen("<![CDATA[");
		else if (text_after(text, "]]>"))
			text += strlen("]]>");
		else
			*end++ = *text++;
	}
	return plain;
}

tool_settings format_maven(const char *text)
{
	tool_settings found = { 0 };
	strings url = { 0 };
	bool blocked = false;

	FOR_EACH (tag, text_pieces(plain_xml(text), '<')) {
		const char *name = pool_slice(*tag, strcspn(*tag, SPACE ">"));
		strings words = split_pair(*tag, ">").words;
		const char *element = name + (name[0] == '/');

		if (text_equal(name, "url"))
			url = words;
		if (text_equal(name, "blocked"))
			blocked = words.count && text_equal(words.items[0], "true");
		if (!name_matches(element, "mirror repository pluginRepository"))
			continue;
		if (name[0] == '/' && !blocked)
			APPEND(found, (struct tool_setting){ "", url });
		url = (strings){ 0 };
		blocked = false;
	}
	return found;
}

static void add_first_word(tool_settings *found, const char *text)
{
	strings words = format_words(text);

	if (words.count)
		APPEND(*found, (struct tool_setting){ "", format_words(words.items[0]) });
}

tool_settings format_apt_list(const char *text)
{
	tool_settings found = { 0 };

	FOR_EACH (line, lines_of(text)) {
		const char *type = *line + strspn(*line, SPACE);
		const char *rest = type + strcspn(type, SPACE);

		rest += strspn(rest, SPACE);
		if (*rest == '[')
			rest = strchr(rest, ']') ? strchr(rest, ']') + 1 : "";
		if (text_after(type, "deb"))
			add_first_word(&found, rest);
	}
	return found;
}

static bool means_no(strings words)
{
	const char *word = text_join(words, "");

	return name_matches(format_key(word, strlen(word)), "no false off without disable 0");
}

tool_settings format_apt_stanzas(const char *text)
{
	tool_settings found = { 0 };
	strings uris = { 0 };
	bool disabled = false;

	/* The empty lines end the last stanza. */
	FOR_EACH (field, folded_pairs(pool_format("%s\n\n\n", text), ":")) {
		if (text_equal(field->key, "uris"))
			uris = field->words;
		if (text_equal(field->key, "enabled"))
			disabled = means_no(field->words);
		if (field->key[0])
			continue;
		FOR_EACH (uri, uris)
			add_first_word(&found, disabled ? "" : *uri);
		uris = (strings){ 0 };
		disabled = false;
	}
	return found;
}

tool_settings format_apt_mirrors(const char *text)
{
	tool_settings found = { 0 };

	FOR_EACH (line, lines_of(text))
		add_first_word(&found, *line);
	return found;
}

/* The first URL in `line` that one of the `marks` stands before, without backslashes; or NULL. */
static const char *find_marked_url(char *line, strings marks)
{
	char *end = line;

	for (const char *at = line; *at; at++)
		if (*at != '\\')
			*end++ = *at;
	*end = '\0';
	FOR_EACH (mark, marks) {
		char *marked = strstr(line, *mark);
		char *start = marked ? strstr(marked, "://") : NULL;

		if (!start)
			continue;
		start[strcspn(start, SPACE QUOTES ",)}")] = '\0';
		while (start > line && isalpha((unsigned char)start[-1]))
			start--;
		return start;
	}
	return NULL;
}

/* A lock file names its few hosts many thousand times. */
static bool has_host_of(strings urls, const char *url)
{
	size_t scheme = strcspn(url, "/") + 2;
	size_t length = scheme + strcspn(url + scheme, "/") + 1;

	FOR_EACH (known, urls)
		if (strncmp(*known, url, length) == 0)
			return true;
	return false;
}

tool_settings format_urls(const char *text, strings marks)
{
	tool_settings found = { 0 };
	strings urls = { 0 };
	char line[URL_LINE_MOST];

	for (struct lines lines = lines_of_text(text);
	     urls.count < URLS_MOST && lines_next(&lines);) {
		if (lines.length >= sizeof line)
			continue;
		*(char *)mempcpy(line, lines.text, lines.length) = '\0';

		const char *url =
			line[strspn(line, SPACE)] == '#' ? NULL : find_marked_url(line, marks);

		if (url && !has_host_of(urls, url))
			APPEND(urls, pool_copy(url));
	}
	APPEND(found, (struct tool_setting){ "", urls });
	return found;
}

static bool pattern_covers(char *pattern, const char *path, bool is_folder)
{
	const char *slash = strrchr(path, '/');

	if (text_ends_with(pattern, "/")) {
		if (!is_folder)
			return false;
		pattern[strlen(pattern) - 1] = '\0';
	}

	const char *at_any_depth = strchr(pattern, '/') ? text_after(pattern, "**/") : pattern;

	if (at_any_depth && !strchr(at_any_depth, '/'))
		return fnmatch(at_any_depth, slash ? slash + 1 : path, 0) == 0;
	return fnmatch(at_any_depth ? at_any_depth : pattern + (pattern[0] == '/'), path,
		       FNM_PATHNAME) == 0;
}

bool ignored_by(const char *patterns, const char *path, bool is_folder, bool otherwise)
{
	bool ignored = otherwise;

	for (struct lines lines = lines_of_text(patterns); lines_next(&lines);) {
		char line[PATTERN_MOST] = "";

		if (lines.length >= sizeof line || lines.text[0] == '#')
			continue;

		char *pattern = text_trim(memcpy(line, lines.text, lines.length));
		bool negated = pattern[0] == '!';

		if (pattern_covers(pattern + negated, path, is_folder))
			ignored = !negated;
	}
	return ignored;
}
