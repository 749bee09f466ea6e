#include "policy/settings_file.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/text.h"
#include "common/pair.h"

#include <ctype.h>
#include <ini.h>

#define NO_BREAK_SPACE "\xc2\xa0"

enum { FILE_MOST_MIB = 4 };

struct lines {
	const char *path;
	char *rest;
	char *current;
	int number;
};

int settings_load(const char *path, const char **loaded, struct error *err)
{
	/* Not read_file(): this may well be a pipe, as in --env-file <(...). */
	autoclose int fd = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);

	return settings_read_text(fd, path, FILE_MOST_MIB, loaded, err);
}

int settings_read_text(int fd, const char *path, int mebibytes, const char **loaded,
		       struct error *err)
{
	size_t size = 0;
	char *text = fd < 0 ? NULL : read_rest(fd, MIB(mebibytes), &size);

	if (!text && errno == EFBIG)
		return fail(err, "%s is larger than %d MiB", path, mebibytes);
	if (!text)
		return fail_errno(err, "cannot read %s", path);
	if (strlen(text) != size)
		return fail(err, "%s has NUL bytes; save it as UTF-8, not UTF-16", path);
	*loaded = text;
	return 0;
}

static struct lines lines_of(const char *path, const char *text)
{
	return (struct lines){ path,
			       pool_copy(text_after(text, "\xef\xbb\xbf") ? text + 3 : text) };
}

/* Steps to the next line, trimmed. A line ends with LF, CRLF or CR. */
static bool lines_next(struct lines *lines)
{
	char *line = lines->rest;
	char *end = line + strcspn(line, "\r\n");

	if (!*line)
		return false;
	lines->rest = text_after(end, "\r\n") ? end + 2 : *end ? end + 1 : end;
	*end = '\0';
	lines->current = text_trim(line);
	lines->number++;
	return true;
}

/* Takes quotes and a trailing comment off a value. A comment starts behind white space. */
static int clean_value(const char *raw, const char *comment_marks, const char **value,
		       struct error *err)
{
	const char *start = raw + strspn(raw, " \t");

	if (*start == '"' || *start == '\'') {
		const char *end = strchr(start + 1, *start);

		if (!end)
			return fail(err, "the quote is not closed on this line");

		const char *rest = end + 1 + strspn(end + 1, " \t");

		if (*rest && !strchr(comment_marks, *rest))
			return fail(err, "there is text behind the closing quote");
		*value = pool_slice(start + 1, (size_t)(end - start - 1));
		return 0;
	}

	size_t length = 0;

	while (raw[length] && !(length > 0 && isblank((unsigned char)raw[length - 1]) &&
				strchr(comment_marks, raw[length])))
		length++;
	*value = text_trim(pool_slice(raw, length));
	/* Text from a web page has them, and a path with one in front would be a relative one. */
	if (text_after(*value, NO_BREAK_SPACE) || text_ends_with(*value, NO_BREAK_SPACE))
		return fail(err, "there is a no-break space (U+00A0) beside the value; delete it, "
				 "or put it in quotes with the value");
	return 0;
}

static int clean_pair(const char **value, struct error *err)
{
	struct pair pair;

	TRY(pair_parse(*value, &pair, err));
	*value = pair_format(pair.first, pair.second);
	return 0;
}

static int take_variable_line(char *line, const struct option *option, void *settings,
			      struct error *err)
{
	const char *value;

	if (text_after(line, "export ") || text_after(line, "export\t"))
		line += strlen("export ");

	char *equals = strchr(line, '=');

	if (!equals) {
		TRY(clean_value(line, "#", &value, err));
		return option->take(option, settings, value, err);
	}
	*equals = '\0';
	TRY(clean_value(equals + 1, "#", &value, err));
	return option->take(option, settings, pool_format("%s=%s", text_trim(line), value), err);
}

int settings_read_variables(const char *path, const struct option *option, void *settings,
			    struct error *err)
{
	const char *text;

	TRY(settings_load(path, &text, err));

	struct lines lines = lines_of(path, text);

	while (lines_next(&lines))
		if (lines.current[0] && lines.current[0] != '#' &&
		    take_variable_line(lines.current, option, settings, err) < 0)
			return fail_within(err, "%s:%d", path, lines.number);
	return 0;
}

struct ini_reading {
	struct lines lines;
	const struct option *table;
	const struct section *section;
	void *settings;
	struct error *err;
	int refused_line;
	/* Of the section that is open: */
	void *fields;
	const char *name;
	int first_line;
};

static void close_section(struct ini_reading *reading)
{
	if (reading->fields && !reading->refused_line &&
	    reading->section->close(reading->settings, reading->fields, reading->err) < 0) {
		error_prefix(reading->err, "[%s %s]", reading->section->kind, reading->name);
		reading->refused_line = reading->first_line;
	}
	reading->fields = NULL;
}

static int open_section(struct ini_reading *reading, const char *line, struct error *err)
{
	const char *end = strchr(line, ']');
	strings words = text_words(pool_slice(line + 1, end ? (size_t)(end - line - 1) : 0));
	const char *kind = reading->section->kind;

	/* Any other is refused at its first key. */
	if (!end || !words.count || strcasecmp(words.items[0], kind) != 0)
		return 0;
	end += 1 + strspn(end + 1, " \t");
	if (words.count != 2 || !strchr("#;", *end))
		return fail(err, "write [%s NAME] on a line of its own", kind);
	reading->name = words.items[1];
	reading->first_line = reading->lines.number;
	/* As git has it. */
	if (reading->name[0] == '"')
		TRY(clean_value(words.items[1], "", &reading->name, err));
	return reading->section->open(reading->settings, reading->name, &reading->fields, err);
}

/*
 * inih has a short, fixed line buffer and would read the rest of a long line as a new one. So it
 * is given the start of each line, which holds the key, and the value is taken from the whole.
 */
static char *feed_line(char *buffer, int size, void *context)
{
	struct ini_reading *reading = context;

	if (reading->refused_line || !lines_next(&reading->lines))
		return NULL;
	/* inih tells of no section but with a key, and cuts its name short. */
	if (reading->lines.current[0] == '[') {
		close_section(reading);
		if (!reading->refused_line &&
		    open_section(reading, reading->lines.current, reading->err) < 0)
			reading->refused_line = reading->lines.number;
	}
	text_copy(buffer, (size_t)size - 2, reading->lines.current);
	return reading->refused_line ? NULL : buffer;
}

const char *settings_normal_key(const char *key)
{
	char *normal = pool_copy(key);

	for (char *at = normal; *at; at++)
		*at = (char)(*at == '_' ? '-' : tolower((unsigned char)*at));
	return normal;
}

static int fail_unknown_key(const struct ini_reading *reading, const char *key, struct error *err)
{
	const struct option *table = reading->fields ? reading->section->keys : reading->table;
	const struct option *nearest = options_nearest(table, key);
	strings names = { 0 };

	if (reading->fields && options_find(reading->table, key))
		return fail(err, "'%s' is no key of [%s %s]; move it above the first section", key,
			    reading->section->kind, reading->name);
	if (nearest)
		return fail(err, "unknown key '%s'; did you mean '%s'?", key, nearest->name);
	for (; reading->fields && table->name; table++)
		APPEND(names, table->name);
	return fail(err, "unknown key '%s'; the keys are %s", key,
		    names.count ? text_join(names, ", ") : "the long options in --help");
}

static int take_key(const struct ini_reading *reading, const char *section, const char *key,
		    struct error *err)
{
	const struct option *option =
		options_find(reading->fields ? reading->section->keys : reading->table, key);
	const char *line = reading->lines.current;
	const char *value = line + strcspn(line, "=:") + 1;

	if (section[0] && !reading->fields)
		return fail(err,
			    "unknown section [%s]; write the keys with no section above them, or "
			    "[%s NAME]",
			    section, reading->section->kind);
	if (!option)
		return fail_unknown_key(reading, key, err);
	if (option->flag_only)
		return fail(err, "'%s' can only be given as --%s on the command line", key, key);
	if ((option->paired ? clean_pair(&value, err) : clean_value(value, "#;", &value, err)) <
		    0 ||
	    option_take_within(option, reading->fields ? reading->name : NULL,
			       reading->fields ? reading->fields : reading->settings, value,
			       pool_format("%s:%d", reading->lines.path, reading->lines.number),
			       err) < 0)
		return fail_within(err, "%s", key);
	return 0;
}

static int on_key(void *context, const char *section, const char *key, const char *cut_value)
{
	struct ini_reading *reading = context;

	(void)cut_value;
	if (take_key(reading, section, settings_normal_key(key), reading->err) < 0)
		reading->refused_line = reading->lines.number;
	return !reading->refused_line;
}

int settings_take_ini(const char *path, const char *text, const struct option *table,
		      const struct section *section, void *settings, struct error *err)
{
	struct ini_reading reading = { lines_of(path, text), table, section, settings, err };
	int bad_line = ini_parse_stream(feed_line, &reading, on_key, &reading);

	if (bad_line && bad_line != reading.refused_line)
		return fail(err, "%s:%d: write KEY = VALUE, or start a comment with #", path,
			    bad_line);
	close_section(&reading);
	return reading.refused_line ? fail_within(err, "%s:%d", path, reading.refused_line) : 0;
}
