#include "policy/settings_file.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/lines.h"
#include "common/pair.h"
#include "policy/handlers.h"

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

int settings_clean_value(const char *raw, const char *comment_marks, const char **value,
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

/* Or half of it would pass for a comment, and the rest run as if it were all. */
static int clean_shell_command(const char **value, struct error *err)
{
	const char *raw = *value;
	size_t length = 0;
	char quote = 0;

	if (strchr("\"'", raw[strspn(raw, " \t")]))
		return settings_clean_value(raw, "#;", value, err);
	for (; raw[length]; length++) {
		char letter = raw[length];
		bool starts_word = !quote && length > 0 && isblank((unsigned char)raw[length - 1]);

		if (starts_word && letter == '#')
			break;
		if (starts_word && letter == ';')
			return fail(err, "' ;' could start a comment or a command; write ' #' for "
					 "the one, or '; ' or ' && ' for the other");
		if (letter == '\\' && quote != '\'' && raw[length + 1])
			length++;
		else if (quote ? letter == quote : letter == '"' || letter == '\'')
			quote = (char)(quote ? 0 : letter);
	}
	return settings_clean_value(pool_slice(raw, length), "", value, err);
}

static int clean_option_value(const struct option *option, const char **value, struct error *err)
{
	struct pair pair;

	if (option->is_script)
		return clean_shell_command(value, err);
	if (!option->paired)
		return settings_clean_value(*value, "#;", value, err);
	TRY(pair_parse(*value, &pair, err));
	*value = pair_format(pair.first, pair.second);
	return 0;
}

const char *settings_normal_key(const char *key)
{
	char *normal = pool_copy(key);

	for (char *at = normal; *at; at++)
		*at = (char)(*at == '_' ? '-' : tolower((unsigned char)*at));
	return normal;
}

struct ini_reading {
	struct policy_parser *parser;
	struct lines lines;
	const char *unknown;   /* the heading above, if it is not that of a secret */
	struct secret *secret; /* whose section is open, or NULL */
	size_t first_line;     /* of that */
};

static int close_section(struct ini_reading *reading, struct error *err)
{
	if (reading->secret && secret_close(reading->parser, reading->secret, err) < 0)
		return fail_within(err, "%s:%zu: [secret %s]", reading->parser->reading,
				   reading->first_line, reading->secret->name);
	reading->secret = NULL;
	return 0;
}

static int open_section(struct ini_reading *reading, const char *heading, const char *end,
			struct error *err)
{
	strings words = text_words(heading);

	/* Any other is refused at its first key. */
	reading->unknown = heading[0] ? heading : NULL;
	if (!words.count || strcasecmp(words.items[0], "secret") != 0)
		return 0;
	reading->unknown = NULL;
	end += 1 + strspn(end + 1, " \t");
	if (words.count != 2 || !strchr("#;", *end))
		return fail(err, "write [secret NAME] on a line of its own");
	reading->first_line = reading->lines.number;
	/* As git has it. */
	if (words.items[1][0] == '"')
		TRY(settings_clean_value(words.items[1], "", &words.items[1], err));
	return secret_open(reading->parser, words.items[1], &reading->secret, err);
}

static int fail_unknown_key(const struct secret *secret, const char *key, struct error *err)
{
	const struct option *nearest = options_nearest(secret ? secret_keys : policy_options, key);
	strings names = { 0 };

	if (secret && options_find(policy_options, key))
		return fail(err, "'%s' is no key of [secret %s]; move it above the first section",
			    key, secret->name);
	if (nearest)
		return fail(err, "unknown key '%s'; did you mean '%s'?", key, nearest->name);
	for (const struct option *known = secret_keys; known->name; known++)
		APPEND(names, known->name);
	return fail(err, "unknown key '%s'; the keys are %s", key,
		    secret ? text_join(names, ", ") : "the long options in --help");
}

static int take_key(const struct ini_reading *reading, const char *key, const char *value,
		    struct error *err)
{
	struct secret *secret = reading->secret;
	void *settings = secret ? (void *)secret : reading->parser;
	const struct option *option = options_find(secret ? secret_keys : policy_options, key);
	const char *origin = pool_format("%s:%zu", reading->parser->reading, reading->lines.number);

	if (reading->unknown)
		return fail(err,
			    "unknown section [%.49s]; write the keys with no section above them, "
			    "or [secret NAME]",
			    reading->unknown);
	if (!option)
		return fail_unknown_key(secret, key, err);
	if (option->flag_only)
		return fail(err, "'%s' can only be given as --%s on the command line", key, key);
	if (clean_option_value(option, &value, err) < 0 ||
	    option_take(option, secret ? secret->name : NULL, settings, value, origin, err) < 0)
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

int policy_take_text(struct policy_parser *parser, const char *file, const char *text,
		     struct error *err)
{
	struct ini_reading reading = { .parser = parser, .lines = lines_of_text(text) };
	const char *outer = parser->paths_from;

	parser->paths_from = path_parent(file);
	parser->reading = file;
	while (lines_next(&reading.lines)) {
		const char *line = text_trim(pool_slice(reading.lines.text, reading.lines.length));

		if (line[0] == '[')
			TRY(close_section(&reading, err));
		if (line[0] && !strchr("#;", line[0]) && take_line(&reading, line, err) < 0)
			return fail_within(err, "%s:%zu", file, reading.lines.number);
	}
	TRY(close_section(&reading, err));
	parser->paths_from = outer;
	parser->reading = NULL;
	return 0;
}
