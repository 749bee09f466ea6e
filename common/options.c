#include "common/options.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/url.h"
#include "common/pair.h"
#include "common/spelling.h"
#include "common/units.h"

enum { VALUE_SHOWN_MOST = 200 };

int option_set_switch(struct option_target to, const char *value, struct error *err)
{
	static const char *const words[] = { "false", "true", "no", "yes", "off", "on", "0", "1" };

	for (size_t i = 0; i < COUNT(words); i++) {
		if (strcasecmp(value, words[i]) == 0) {
			*(bool *)to.field = i % 2;
			return 0;
		}
	}
	return fail(err, "write true or false");
}

int option_set_tristate(struct option_target to, const char *value, struct error *err)
{
	bool wanted = false;

	TRY(option_set_switch((struct option_target){ .field = &wanted }, value, err));
	*(enum tristate *)to.field = wanted ? TRISTATE_YES : TRISTATE_NO;
	return 0;
}

int option_set_any_text(struct option_target to, const char *value, struct error *err)
{
	(void)err;
	*(const char **)to.field = value;
	return 0;
}

int option_set_text(struct option_target to, const char *value, struct error *err)
{
	if (!value[0])
		return fail(err, "it needs a value, %s", to.option->value_name);
	return option_set_any_text(to, value, err);
}

int option_set_duration(struct option_target to, const char *value, struct error *err)
{
	if (!text_to_duration(value, to.field))
		return fail(err, "write a duration such as 90s, 15m or 1h30m, of at most 366d");
	return 0;
}

int option_set_grace(struct option_target to, const char *value, struct error *err)
{
	*(int64_t *)to.field = -1;
	return text_equal(value, "-1") ? 0 : option_set_duration(to, value, err);
}

int option_set_size(struct option_target to, const char *value, struct error *err)
{
	if (!text_to_size(value, to.field))
		return fail(err, "write a size such as 512k, 64m or 1.5g, of at most 1024t");
	return 0;
}

int option_set_time(struct option_target to, const char *value, struct error *err)
{
	int64_t *time = to.field;
	uint64_t seconds;
	int64_t ago;

	if (text_to_duration(value, &ago))
		*time = clock_calendar() - ago;
	else if (text_to_number(value, UINT32_MAX, &seconds))
		*time = SECONDS((int64_t)seconds);
	else if (!clock_from_stamp(value, time) &&
		 !clock_from_stamp(pool_format("%sT00:00:00Z", value), time))
		return fail(err,
			    "write how long ago (2h, 14d), a day (2025-03-31) or a time in UTC "
			    "(2025-03-31T12:00:00Z)");
	return 0;
}

int option_set_url(struct option_target to, const char *value, struct error *err)
{
	struct url *url = to.field;

	TRY(url_parse(value, url, err));
	return url->credentials ? fail(err, "this URL cannot have a user or a password") : 0;
}

int option_set_choice(struct option_target to, const char *value, struct error *err)
{
	strings names = text_pieces(to.option->value_name, '|');

	for (unsigned i = 0; i < names.count; i++) {
		if (strcasecmp(value, names.items[i]) != 0)
			continue;
		if (to.option->size == sizeof(bool))
			*(bool *)to.field = i;
		else
			*(unsigned *)to.field = i;
		return 0;
	}
	names.count--;
	return fail(err, "write %s or %s", text_join(names, ", "),
		    strrchr(to.option->value_name, '|') + 1);
}

const char *option_print_text(const void *value)
{
	return *(const char *const *)value;
}

const char *option_print_duration(const void *value)
{
	return text_from_duration(*(const int64_t *)value);
}

int option_apply(const struct option *option, void *settings, const char *value, struct error *err)
{
	const struct option_target to = { option, (char *)settings + option->offset, settings };

	return option->take(to, value, err);
}

static option_observer *observing;

void options_observe(option_observer *observer)
{
	observing = observer;
}

int option_take(const struct option *option, const char *section, void *settings, const char *value,
		const char *origin, struct error *err)
{
	TRY(option_apply(option, settings, value, err));
	if (observing)
		observing(option, section, value, origin);
	return 0;
}

const struct option *options_find(const struct option *table, const char *name)
{
	for (; table->name; table++)
		if (text_equal(table->name, name))
			return table;
	return NULL;
}

static const struct option *find_letter(const struct option *table, char letter)
{
	for (; table->name; table++)
		if (table->letter == letter)
			return table;
	return NULL;
}

const struct option *options_nearest(const struct option *table, const char *name)
{
	const struct option *nearest = NULL;
	size_t least = strlen(name) / 3 + 2;

	for (; table->name; table++) {
		size_t distance = text_distance(name, table->name);

		if (distance < least) {
			least = distance;
			nearest = table;
		}
	}
	return nearest;
}

/* Behind an unknown option, a word may be its value or the command. Only a later "--" tells. */
static const char *const *past_a_fault(const char *const *words)
{
	for (size_t i = 0; words[i] && words[0][0] != '-'; i++)
		if (text_equal(words[i], "--"))
			return words + 1;
	return words;
}

static void add_fault(struct command_line *line, const char *fault)
{
	APPEND(line->given, (struct argument){ .fault = fault });
	line->operands = past_a_fault(line->operands);
}

static const char *next_word(struct command_line *line)
{
	return *line->operands ? *line->operands++ : NULL;
}

/* `attached` is a value that came in the same word, or NULL. */
static void add_option(struct command_line *line, const struct option *option, const char *attached)
{
	const char *value = attached ? attached : option->value_name ? next_word(line) : "true";
	const char *second = option->paired ? next_word(line) : NULL;

	if (!value || (option->paired && !second))
		add_fault(line, pool_format("--%s needs %s, %s", option->name,
					    option->paired ? "two values" : "a value",
					    option->value_name));
	else
		APPEND(line->given,
		       (struct argument){ .option = option, .value = value, .second = second });
}

static void split_long(struct command_line *line, const struct option *table, const char *word)
{
	size_t length = strcspn(word, "=");
	const char *name = pool_slice(word, length);
	const struct option *option = options_find(table, name);

	if (option)
		add_option(line, option, word[length] ? word + length + 1 : NULL);
	else if ((option = options_nearest(table, name)))
		add_fault(line, pool_format("unknown option --%s; did you mean --%s?", name,
					    option->name));
	else
		add_fault(line,
			  pool_format("unknown option --%.200s; --help lists the options", name));
}

static void split_letters(struct command_line *line, const struct option *table,
			  const char *letters)
{
	const struct option *option = NULL;

	for (; *letters && (option = find_letter(table, *letters)) && !option->value_name;
	     letters++)
		add_option(line, option, NULL);
	if (*letters && option)
		add_option(line, option, letters[1] ? letters + 1 : NULL);
	else if (*letters)
		add_fault(line,
			  pool_format("unknown option -%c; --help lists the options", *letters));
}

struct command_line options_split(const struct option *table, const char *const *words)
{
	struct command_line line = { .operands = words };

	for (const char *word;
	     (word = *line.operands) && word[0] == '-' && word[1] && !line.help;) {
		line.operands++;
		if (text_equal(word, "--"))
			break;
		if (text_equal(word, "--help") || text_equal(word, "-h"))
			line.help = true;
		else if (word[1] == '-')
			split_long(&line, table, word + 2);
		else
			split_letters(&line, table, word + 1);
	}
	return line;
}

const char *options_last(const struct command_line *line, const char *name)
{
	const char *value = NULL;

	FOR_EACH (given, line->given)
		if (given->option && text_equal(given->option->name, name))
			value = given->value;
	return value;
}

int options_take(const struct command_line *line, void *settings, struct error *err)
{
	FOR_EACH (given, line->given) {
		if (!given->option)
			return fail(err, "%s", given->fault);

		const char *whole =
			given->second ? pair_format(given->value, given->second) : given->value;
		/* What follows an "=" may be a secret, and so may a second value. */
		size_t shown = strcspn(given->value, "=");

		if (option_take(given->option, NULL, settings, whole, "the command line", err) == 0)
			continue;
		if (given->option->secret)
			return fail_within(err, "--%s", given->option->name);
		return fail_within(err, "--%s '%.*s'", given->option->name,
				   shown < VALUE_SHOWN_MOST ? (int)shown : VALUE_SHOWN_MOST,
				   given->value);
	}
	return 0;
}

void options_print(const struct option *table, FILE *out)
{
	if (table->name && !table->heading)
		fprintf(out, "\nOptions:\n");
	for (; table->name; table++) {
		const char *letter = table->letter ? pool_format("-%c, ", table->letter) : "";
		const char *value = table->value_name ? table->value_name : "";

		if (table->heading)
			fprintf(out, "\n%s:\n", table->heading);
		fprintf(out, "  %-32s %s\n", pool_format("%s--%s %s", letter, table->name, value),
			table->help);
	}
}
