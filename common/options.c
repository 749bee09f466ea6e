#include "common/options.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/url.h"
#include "common/pair.h"
#include "common/spelling.h"
#include "common/units.h"

enum { VALUE_SHOWN_MOST = 200 };

void *option_field(const struct option *option, void *settings)
{
	return (char *)settings + option->offset;
}

int option_set_switch(const struct option *option, void *settings, const char *value,
		      struct error *err)
{
	static const char *const words[] = { "false", "true", "no", "yes", "off", "on", "0", "1" };

	for (size_t i = 0; i < COUNT(words); i++) {
		if (strcasecmp(value, words[i]) == 0) {
			*(bool *)option_field(option, settings) = i % 2;
			return 0;
		}
	}
	return fail(err, "write true or false");
}

int option_set_tristate(const struct option *option, void *settings, const char *value,
			struct error *err)
{
	bool wanted = false;

	TRY(option_set_switch(&(struct option){ 0 }, &wanted, value, err));
	*(enum tristate *)option_field(option, settings) = wanted ? TRISTATE_YES : TRISTATE_NO;
	return 0;
}

int option_set_any_text(const struct option *option, void *settings, const char *value,
			struct error *err)
{
	(void)err;
	*(const char **)option_field(option, settings) = value;
	return 0;
}

int option_set_text(const struct option *option, void *settings, const char *value,
		    struct error *err)
{
	if (!value[0])
		return fail(err, "it needs a value, %s", option->value_name);
	return option_set_any_text(option, settings, value, err);
}

int option_set_duration(const struct option *option, void *settings, const char *value,
			struct error *err)
{
	if (!text_to_duration(value, option_field(option, settings)))
		return fail(err, "write a duration such as 90s, 15m or 1h30m, of at most 366d");
	return 0;
}

int option_set_grace(const struct option *option, void *settings, const char *value,
		     struct error *err)
{
	*(int64_t *)option_field(option, settings) = -1;
	return text_equal(value, "-1") ? 0 : option_set_duration(option, settings, value, err);
}

int option_set_size(const struct option *option, void *settings, const char *value,
		    struct error *err)
{
	if (!text_to_size(value, option_field(option, settings)))
		return fail(err, "write a size such as 512k, 64m or 1.5g, of at most 1024t");
	return 0;
}

int option_set_time(const struct option *option, void *settings, const char *value,
		    struct error *err)
{
	int64_t *time = option_field(option, settings);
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

int option_set_url(const struct option *option, void *settings, const char *value,
		   struct error *err)
{
	struct url *url = option_field(option, settings);

	TRY(url_parse(value, url, err));
	return url->credentials ? fail(err, "this URL cannot have a user or a password") : 0;
}

static option_observer *observing;

void options_observe(option_observer *observer)
{
	observing = observer;
}

int option_take_within(const struct option *option, const char *section, void *settings,
		       const char *value, const char *origin, struct error *err)
{
	TRY(option->take(option, settings, value, err));
	if (observing)
		observing(option, section, value, origin);
	return 0;
}

int option_take(const struct option *option, void *settings, const char *value, const char *origin,
		struct error *err)
{
	return option_take_within(option, NULL, settings, value, origin, err);
}

struct search {
	const char *name;
	const char *value;
};

static int look(const struct option *option, void *context, const char *value, struct error *err)
{
	struct search *search = context;

	(void)err;
	if (text_equal(option->name, search->name))
		search->value = value;
	return 0;
}

/* Behind an unknown option, a word may be its value or the command. Only a later "--" tells. */
static const char *const *past_a_fault(const char *const *words)
{
	for (size_t i = 0; words[i] && words[0][0] != '-'; i++)
		if (text_equal(words[i], "--"))
			return words + 1;
	return words;
}

static size_t count_of(const struct option *table)
{
	size_t count = 0;

	while (table[count].name)
		count++;
	return count;
}

static struct option *copy_table(const struct option *table, size_t more)
{
	size_t count = count_of(table);

	return memcpy(pool_zeroed((count + more + 1) * sizeof *table), table,
		      count * sizeof *table);
}

const char *options_peek(const struct option *table, const char *const *words, const char *name,
			 bool *help)
{
	option_observer *observer = observing;
	struct option *idle = copy_table(table, 0);
	struct search search = { name };
	struct operands operands;
	struct error ignored;

	for (struct option *at = idle; at->name; at++)
		*at = (struct option){ at->name, at->value_name, .take = look, .letter = at->letter,
				       .paired = at->paired };
	observing = NULL;
	while (options_parse(idle, &search, words, &operands, &ignored) < 0)
		words = past_a_fault(operands.words);
	observing = observer;
	*help = operands.help;
	return search.value;
}

const struct option *options_joined(const struct option *first, const struct option *second)
{
	struct option *joined = copy_table(first, count_of(second));

	memcpy(joined + count_of(first), second, count_of(second) * sizeof *joined);
	return joined;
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

/* `attached` is a value that came in the same word; otherwise one is taken from `*words`. */
static int take(const struct option *option, void *settings, const char *attached,
		const char *const **words, struct error *err)
{
	const char *value = attached ? attached : option->value_name ? **words : "true";

	if (value && !attached && option->value_name)
		(*words)++;
	if (!value || (option->paired && !**words))
		return fail(err, "--%s needs %s, %s", option->name,
			    option->paired ? "two values" : "a value", option->value_name);

	const char *whole = option->paired ? pair_format(value, *(*words)++) : value;

	if (option_take(option, settings, whole, "the command line", err) == 0)
		return 0;
	if (option->secret)
		return fail_within(err, "--%s", option->name);
	/* What follows an "=" may be a secret, and so may a second value. */
	size_t shown = strcspn(value, "=");

	return fail_within(err, "--%s '%.*s'", option->name,
			   shown < VALUE_SHOWN_MOST ? (int)shown : VALUE_SHOWN_MOST, value);
}

static int parse_long(const struct option *table, void *settings, const char *word,
		      const char *const **words, struct error *err)
{
	size_t length = strcspn(word, "=");
	const char *name = pool_slice(word, length);
	const struct option *option = options_find(table, name);

	if (option)
		return take(option, settings, word[length] ? word + length + 1 : NULL, words, err);
	option = options_nearest(table, name);
	if (option)
		return fail(err, "unknown option --%s; did you mean --%s?", name, option->name);
	return fail(err, "unknown option --%.200s; --help lists the options", name);
}

static int parse_letters(const struct option *table, void *settings, const char *letters,
			 const char *const **words, struct error *err)
{
	for (; *letters; letters++) {
		const struct option *option = find_letter(table, *letters);

		if (!option)
			return fail(err, "unknown option -%c; --help lists the options", *letters);
		if (option->value_name)
			return take(option, settings, letters[1] ? letters + 1 : NULL, words, err);
		TRY(take(option, settings, NULL, words, err));
	}
	return 0;
}

int options_parse(const struct option *table, void *settings, const char *const *words,
		  struct operands *operands, struct error *err)
{
	*operands = (struct operands){ words };
	for (const char *word;
	     (word = *operands->words) && word[0] == '-' && word[1] && !operands->help;) {
		operands->words++;
		if (text_equal(word, "--"))
			break;
		if (text_equal(word, "--help") || text_equal(word, "-h"))
			operands->help = true;
		else if (word[1] == '-')
			TRY(parse_long(table, settings, word + 2, &operands->words, err));
		else
			TRY(parse_letters(table, settings, word + 1, &operands->words, err));
	}
	return 0;
}

void options_print(const struct option *table, FILE *out)
{
	for (; table->name; table++) {
		const char *letter = table->letter ? pool_format("-%c, ", table->letter) : "";
		const char *value = table->value_name ? table->value_name : "";

		fprintf(out, "  %-32s %s\n", pool_format("%s--%s %s", letter, table->name, value),
			table->help);
	}
}
