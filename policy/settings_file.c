#include "policy/settings_file.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/text.h"
#include "common/lines.h"
#include "common/pair.h"

#include <ctype.h>

#define NO_BREAK_SPACE "\xc2\xa0"

enum { FILE_MOST_MIB = 4, KEY_MOST = 196 };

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

static char *trimmed(struct lines lines)
{
	return text_trim(pool_slice(lines.text, lines.length));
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
		return option_apply(option, settings, value, err);
	}
	*equals = '\0';
	TRY(clean_value(equals + 1, "#", &value, err));
	return option_apply(option, settings, pool_format("%s=%s", text_trim(line), value), err);
}

int settings_read_variables(const char *path, const struct option *option, void *settings,
			    struct error *err)
{
	const char *text;

	TRY(settings_load(path, &text, err));

	for (struct lines lines = lines_of_text(text); lines_next(&lines);) {
		char *line = trimmed(lines);

		if (line[0] && line[0] != '#' &&
		    take_variable_line(line, option, settings, err) < 0)
			return fail_within(err, "%s:%zu", path, lines.number);
	}
	return 0;
}

struct ini_reading {
	const char *path;
	struct lines lines;
	const struct option *table;
	const struct section *section;
	void *settings;
	const char *unknown; /* the heading above, if it is no section of that kind */
	/* Of the section that is open: */
	void *fields;
	const char *name;
	size_t first_line;
};

static int close_section(struct ini_reading *reading, struct error *err)
{
	if (reading->fields && reading->section->close(reading->settings, reading->fields, err) < 0)
		return fail_within(err, "%s:%zu: [%s %s]", reading->path, reading->first_line,
				   reading->section->kind, reading->name);
	reading->fields = NULL;
	return 0;
}

static int open_section(struct ini_reading *reading, const char *heading, const char *end,
			struct error *err)
{
	strings words = text_words(heading);
	const char *kind = reading->section->kind;

	/* Any other is refused at its first key. */
	reading->unknown = heading[0] ? heading : NULL;
	if (!words.count || strcasecmp(words.items[0], kind) != 0)
		return 0;
	reading->unknown = NULL;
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

static int take_key(const struct ini_reading *reading, const char *key, const char *value,
		    struct error *err)
{
	const struct option *option =
		options_find(reading->fields ? reading->section->keys : reading->table, key);
	const char *origin = pool_format("%s:%zu", reading->path, reading->lines.number);

	if (reading->unknown)
		return fail(
			err,
			"unknown section [%.49s]; write the keys with no section above them, or "
			"[%s NAME]",
			reading->unknown, reading->section->kind);
	if (!option)
		return fail_unknown_key(reading, key, err);
	if (option->flag_only)
		return fail(err, "'%s' can only be given as --%s on the command line", key, key);
	if ((option->paired ? clean_pair(&value, err) : clean_value(value, "#;", &value, err)) <
		    0 ||
	    option_take(option, reading->fields ? reading->name : NULL,
			reading->fields ? reading->fields : reading->settings, value, origin,
			err) < 0)
		return fail_within(err, "%s", key);
	return 0;
}

static int take_line(struct ini_reading *reading, const char *line, struct error *err)
{
	size_t length = strcspn(line, line[0] == '[' ? "]" : "=:");
	char *start = pool_slice(line, length);

	if (!line[length] || strstr(start, " ;") || strstr(start, "\t;") || length > KEY_MOST)
		return fail(err, "write KEY = VALUE, or start a comment with #");
	if (line[0] == '[')
		return open_section(reading, start + 1, line + length, err);
	return take_key(reading, settings_normal_key(text_trim(start)), line + length + 1, err);
}

int settings_take_ini(const char *path, const char *text, const struct option *table,
		      const struct section *section, void *settings, struct error *err)
{
	struct ini_reading reading = { .path = path,
				       .lines = lines_of_text(text),
				       .table = table,
				       .section = section,
				       .settings = settings };

	while (lines_next(&reading.lines)) {
		const char *line = trimmed(reading.lines);

		if (line[0] == '[')
			TRY(close_section(&reading, err));
		if (line[0] && !strchr("#;", line[0]) && take_line(&reading, line, err) < 0)
			return fail_within(err, "%s:%zu", path, reading.lines.number);
	}
	return close_section(&reading, err);
}
