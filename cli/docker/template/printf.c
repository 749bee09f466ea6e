/* A template's printf, with the usual verbs of Go's. */
#include "base/text.h"
#include "cli/docker/template/template.h"

enum { WIDTH_MOST = 1000 };

struct directive {
	const char *flags;
	size_t width;
	int precision; /* -1 for none */
	char verb;
	struct template_run *run;
};

static bool has_flag(const struct directive *directive, char flag)
{
	return strchr(directive->flags, flag) != NULL;
}

static bool starts_character(char byte)
{
	return ((uint8_t)byte & 0xc0) != 0x80;
}

static size_t count_characters(const char *text)
{
	size_t count = 0;

	for (; *text; text++)
		count += starts_character(*text);
	return count;
}

static const char *cut(const char *text, int characters)
{
	size_t length = 0;

	if (characters < 0)
		return text;
	while (text[length] && (!starts_character(text[length]) || characters-- > 0))
		length++;
	return pool_slice(text, length);
}

static const char *repeated(char letter, size_t least, size_t present)
{
	size_t count = least > present ? least - present : 0;

	return memset(pool_zeroed(count + 1), letter, count);
}

static const char *padded(const struct directive *directive, const char *sign, const char *text)
{
	size_t present = strlen(sign) + count_characters(text);

	if (has_flag(directive, '-'))
		return pool_format("%s%s%s", sign, text, repeated(' ', directive->width, present));
	if (has_flag(directive, '0'))
		return pool_format("%s%s%s", sign, repeated('0', directive->width, present), text);
	return pool_format("%s%s%s", repeated(' ', directive->width, present), sign, text);
}

static const char *sign_of(const struct directive *directive, bool is_negative)
{
	if (is_negative)
		return "-";
	if (has_flag(directive, '+') && directive->verb != 'v')
		return "+";
	return has_flag(directive, ' ') ? " " : "";
}

/* These three give NULL for a verb that is not for their type. */
static const char *show_integer(const struct directive *directive, json_int_t number)
{
	const char *figures = directive->verb == 'X' ? TEXT_DIGITS "ABCDEF" : TEXT_HEX;
	uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
	unsigned base = strchr("xX", directive->verb) ? 16
			: directive->verb == 'o'      ? 8
			: directive->verb == 'b'      ? 2
						      : 10;
	char digits[65] = "";
	char *first = digits + sizeof digits - 1;

	if (directive->verb == 'c' && number > 0 && number < 0x80)
		return padded(directive, "", text_printable(pool_format("%c", (int)number)));
	if (!strchr("vdxXob", directive->verb))
		return NULL;
	do
		*--first = figures[rest % base];
	while (rest /= base);

	size_t least = directive->precision < 0 ? 0 : (size_t)directive->precision;

	return padded(directive, sign_of(directive, number < 0),
		      pool_format("%s%s", repeated('0', least, strlen(first)), first));
}

static const char *show_real(const struct directive *directive, struct value value)
{
	int precision = directive->precision < 0 ? 6 : directive->precision;
	double real = json_real_value(value.json);
	const char *text = directive->verb == 'f'	    ? pool_format("%.*f", precision, real)
			   : directive->verb == 'e'	    ? pool_format("%.*e", precision, real)
			   : !strchr("gv", directive->verb) ? NULL
			   : directive->precision < 0	    ? value_text(value)
							    : pool_format("%.*g", precision, real);

	return text ? padded(directive, sign_of(directive, text[0] == '-'), text + (text[0] == '-'))
		    : NULL;
}

static const char *show_string(const struct directive *directive, struct value value)
{
	const char *text = cut(json_string_value(value.json), directive->precision);

	if (directive->verb == 'q')
		return padded(directive, "", text_go_quoted(text));
	if (strchr("sv", directive->verb))
		return padded(directive, "", value.is_own ? text : text_printable(text));
	if (!strchr("xX", directive->verb))
		return NULL;

	char *digits = pool_zeroed(2 * strlen(text) + 1);

	for (size_t i = 0; text[i]; i++)
		snprintf(digits + 2 * i, 3, directive->verb == 'x' ? "%02x" : "%02X",
			 (uint8_t)text[i]);
	return padded(directive, "", digits);
}

static const char *with_type(struct value value)
{
	const char *type = json_is_string(value.json)	 ? "string="
			   : json_is_integer(value.json) ? "int="
			   : json_is_real(value.json)	 ? "float64="
			   : json_is_boolean(value.json) ? "bool="
							 : "";

	return pool_format("%s%s", type, value_text(value));
}

static const char *show(struct value value, const void *context)
{
	const struct directive *directive = context;
	const char *text = NULL;

	/* A list has the width once for each element. The caller finds the run spent. */
	if (template_spend(directive->run, directive->width + (size_t)(directive->precision + 1),
			   IGNORED) < 0)
		return "";
	if (json_is_string(value.json))
		text = show_string(directive, value);
	else if (json_is_integer(value.json))
		text = show_integer(directive, json_integer_value(value.json));
	else if (json_is_real(value.json))
		text = show_real(directive, value);
	else if (directive->verb == 'v' || (directive->verb == 't' && json_is_boolean(value.json)))
		text = padded(directive, "", value_text(value));
	return text ?: pool_format("%%!%c(%s)", directive->verb, with_type(value));
}

static int take_number(const char **format, size_t *number, struct error *err)
{
	for (*number = 0; **format >= '0' && **format <= '9'; ++*format)
		if ((*number = *number * 10 + (size_t)(**format - '0')) > WIDTH_MOST)
			return fail(err, "a width can be at most %d", WIDTH_MOST);
	return 0;
}

/* From behind its percent sign. */
static int take_directive(const char **format, struct directive *directive, struct error *err)
{
	size_t precision;

	directive->flags = pool_slice(*format, strspn(*format, "+-0 "));
	*format += strlen(directive->flags);
	TRY(take_number(format, &directive->width, err));
	directive->precision = -1;
	if (**format == '.') {
		++*format;
		TRY(take_number(format, &precision, err));
		directive->precision = (int)precision;
	}
	directive->verb = **format;
	if (!directive->verb || !strchr("%vsqdxXobctefg", directive->verb))
		return fail(err, "a %% takes the flags + - 0, a width, a precision, and one of "
				 "v s q d x X o b c t e f g %%");
	++*format;
	return 0;
}

int template_printf(struct template_call *call, struct error *err)
{
	const char *format = value_text(call->given.items[0]);
	strings pieces = { 0 };
	strings extra = { 0 };
	size_t next = 1;

	for (const char *percent; (percent = strchr(format, '%'));) {
		struct directive directive = { .run = call->run };

		APPEND(pieces, pool_slice(format, (size_t)(percent - format)));
		format = percent + 1;
		TRY(take_directive(&format, &directive, err));
		if (directive.verb == '%')
			APPEND(pieces, "%");
		else if (next < call->given.count)
			APPEND(pieces, value_text_by(call->given.items[next++], show, &directive));
		else
			APPEND(pieces, pool_format("%%!%c(MISSING)", directive.verb));
		TRY(template_spend(call->run, 0, err));
	}
	APPEND(pieces, format);
	while (next < call->given.count)
		APPEND(extra, with_type(call->given.items[next++]));
	if (extra.count)
		APPEND(pieces, pool_format("%%!(EXTRA %s)", text_join(extra, ", ")));
	call->result = template_keep(call->run, json_string_nocheck(text_join(pieces, "")), true);
	return 0;
}
