#include "policy/plan/profile_rules.h"

#include "base/text.h"
#include "common/json.h"

#include <stdlib.h>

enum { ERRNO_MOST = 4094 };

struct word {
	const char *name;
	uint32_t value;
};

/* Not NOTIFY or TRACE, which leave the verdict to another process. */
static const struct word actions[] = {
	{ "SCMP_ACT_ALLOW", SCMP_ACT_ALLOW },
	{ "SCMP_ACT_LOG", SCMP_ACT_LOG },
	{ "SCMP_ACT_ERRNO", SCMP_ACT_ERRNO(0) },
	{ "SCMP_ACT_TRAP", SCMP_ACT_TRAP },
	{ "SCMP_ACT_KILL", SCMP_ACT_KILL },
	{ "SCMP_ACT_KILL_THREAD", SCMP_ACT_KILL_THREAD },
	{ "SCMP_ACT_KILL_PROCESS", SCMP_ACT_KILL_PROCESS },
	{ 0 },
};

static const struct word operators[] = {
	{ "SCMP_CMP_EQ", SCMP_CMP_EQ },
	{ "SCMP_CMP_NE", SCMP_CMP_NE },
	{ "SCMP_CMP_LT", SCMP_CMP_LT },
	{ "SCMP_CMP_LE", SCMP_CMP_LE },
	{ "SCMP_CMP_GT", SCMP_CMP_GT },
	{ "SCMP_CMP_GE", SCMP_CMP_GE },
	{ "SCMP_CMP_MASKED_EQ", SCMP_CMP_MASKED_EQ },
	{ 0 },
};

typedef LIST(struct scmp_arg_cmp) conditions;

struct reader {
	struct profile_machine machine;
	struct profile_rules *profile;
};

/* jansson's integers are signed, and a mask can have all 64 bits. So long ones go in quotes. */
enum { LONG_DIGITS = 19 };

static size_t length_of_string(const char *text)
{
	size_t length = 1;

	while (text[length] && text[length] != '"')
		length += text[length] == '\\' && text[length + 1] ? 2 : 1;
	return length + (text[length] != '\0');
}

static const char *quote_long_numbers(const char *text)
{
	char *quoted = pool_zeroed(strlen(text) + strlen(text) / LONG_DIGITS * 2 + 1);

	for (char *end = quoted; *text;) {
		size_t digits = strspn(text, TEXT_DIGITS);
		size_t length = *text == '"' ? length_of_string(text) : digits ? digits : 1;
		size_t quotes = digits >= LONG_DIGITS;

		end = mempcpy(mempcpy(mempcpy(end, "\"", quotes), text, length), "\"", quotes);
		text += length;
	}
	return quoted;
}

/* Fails unless it is an object with no keys but the words of `known`. */
static int fields_check(json_t *object, const char *known, struct error *err)
{
	strings keys = text_words(known);

	if (!json_is_object(object))
		return fail(err, "write an object, in braces");
	strings_sort_unique(&keys);
	FOR_EACH_MEMBER (key, value, object)
		if (!strings_contain(keys, key))
			return fail(err, "the key '%.100s' is not supported; there are %s", key,
				    text_join(keys, ", "));
	return 0;
}

/* A null counts as a missing field, as for Docker. For one, readers leave their result as it is. */
static json_t *fields_get(const json_t *object, const char *key)
{
	json_t *value = json_object_get(object, key);

	return json_is_null(value) ? NULL : value;
}

static int fields_text(const json_t *object, const char *key, const char **text, struct error *err)
{
	const json_t *value = fields_get(object, key);

	if (value && !json_is_string(value))
		return fail(err, "%s must be a string", key);
	if (value)
		*text = pool_copy(json_string_value(value));
	return 0;
}

typedef int field_visitor(json_t *item, void *context, struct error *err);

/* Visits each item of a list, and adds the item's place to an error. */
static int fields_each(const json_t *object, const char *key, field_visitor *visit, void *context,
		       struct error *err)
{
	const json_t *list = fields_get(object, key);
	size_t index;
	json_t *item;

	if (list && !json_is_array(list))
		return fail(err, "%s must be a list", key);
	json_array_foreach (list, index, item)
		if (visit(item, context, err) < 0)
			return fail_within(err, "%s[%zu]", key, index);
	return 0;
}

static int take_text(json_t *item, void *context, struct error *err)
{
	strings *texts = context;

	if (!json_is_string(item) || !json_string_length(item))
		return fail(err, "write a name, in quotes");
	APPEND(*texts, pool_copy(json_string_value(item)));
	return 0;
}

static int fields_number(const json_t *object, const char *key, uint64_t most, uint64_t *number,
			 struct error *err)
{
	const json_t *value = fields_get(object, key);
	const char *digits = json_is_integer(value) ? pool_format("%lld", json_integer_value(value))
			     : json_string_length(value) >= LONG_DIGITS ? json_string_value(value)
									: "";

	if (!value)
		return 0;
	errno = 0;
	*number = strtoull(digits, NULL, 10);
	if (!text_made_of(digits, TEXT_DIGITS) || errno || *number > most)
		return fail(err, "%s must be a whole number from 0 to %llu", key,
			    (unsigned long long)most);
	return 0;
}

static int read_word(const json_t *object, const char *key, const struct word *words,
		     uint32_t *value, struct error *err)
{
	const char *name = NULL;
	strings names = { 0 };

	TRY(fields_text(object, key, &name, err));
	for (; words->name; words++) {
		*value = words->value;
		if (name && text_equal(name, words->name))
			return 0;
		APPEND(names, words->name);
	}
	return fail(err, "%s %s; write one of %s", key,
		    name ? pool_format("'%.100s' is not supported", name) : "is missing",
		    text_join(names, ", "));
}

static int read_action(const json_t *object, const char *key, const char *code_key,
		       uint32_t *action, struct error *err)
{
	uint64_t code = EPERM;

	TRY(read_word(object, key, actions, action, err));
	TRY(fields_number(object, code_key, ERRNO_MOST, &code, err));
	if (*action == SCMP_ACT_ERRNO(0))
		*action = SCMP_ACT_ERRNO((uint32_t)code);
	return 0;
}

static int read_condition(json_t *object, void *context, struct error *err)
{
	conditions *list = context;
	struct scmp_arg_cmp condition = { 0 };
	uint64_t index = 0;
	uint32_t comparison = 0;

	TRY(fields_check(object, "index op value valueTwo", err));
	TRY(fields_number(object, "index", PROFILE_ARGUMENTS - 1, &index, err));
	TRY(read_word(object, "op", operators, &comparison, err));
	TRY(fields_number(object, "value", UINT64_MAX, &condition.datum_a, err));
	TRY(fields_number(object, "valueTwo", UINT64_MAX, &condition.datum_b, err));
	condition.arg = (unsigned)index;
	condition.op = (enum scmp_compare)comparison;
	APPEND(*list, condition);
	return 0;
}

static bool is_version(const char *text)
{
	size_t major = strspn(text, TEXT_DIGITS);

	return major && text[major] == '.' && text_made_of(text + major + 1, TEXT_DIGITS);
}

/* Of the tests in "includes" or "excludes": how many there are, and how many this task meets. */
struct tally {
	int tests;
	int met;
};

/* A name that nothing has is passed over, so a stray blank or capital would lift the rule. */
static int check_names(strings names, const char *letters, const char *example, struct error *err)
{
	FOR_EACH (name, names)
		if (!text_made_of(*name, letters))
			return fail(err, "'%.100s' can match nothing; write a name such as %s",
				    *name, example);
	return 0;
}

static int read_tests(json_t *object, struct profile_machine machine, struct tally *tally,
		      struct error *err)
{
	strings architectures = { 0 };
	strings capabilities = { 0 };
	const char *least = "";

	TRY(fields_check(object, "arches caps minKernel", err));
	TRY(fields_each(object, "arches", take_text, &architectures, err));
	TRY(fields_each(object, "caps", take_text, &capabilities, err));
	TRY(check_names(architectures, TEXT_LOWER TEXT_DIGITS "_", "amd64", err));
	TRY(fields_text(object, "minKernel", &least, err));
	if (least[0] && !is_version(least))
		return fail(err, "write minKernel as MAJOR.MINOR, such as 5.8");
	strings_sort_unique(&architectures);
	tally->tests = (architectures.count > 0) + (capabilities.count > 0) + (least[0] != '\0');
	tally->met = strings_contain(architectures, machine.architecture) +
		     (least[0] && strverscmp(machine.release, least) >= 0);
	return 0;
}

static int read_scope(const json_t *entry, const char *key, struct profile_machine machine,
		      struct tally *tally, struct error *err)
{
	json_t *object = fields_get(entry, key);

	if (object && read_tests(object, machine, tally, err) < 0)
		return fail_within(err, "%s", key);
	return 0;
}

static int read_calls(const json_t *entry, strings *calls, struct error *err)
{
	const char *name = "";

	TRY(fields_text(entry, "name", &name, err));
	TRY(fields_each(entry, "names", take_text, calls, err));
	if ((name[0] != '\0') == (calls->count > 0))
		return fail(err, "write either name or names");
	if (name[0])
		APPEND(*calls, name);
	return check_names(*calls, TEXT_LOWER TEXT_DIGITS "_", "mkdir", err);
}

static bool repeats_an_argument(conditions list)
{
	unsigned seen = 0;

	FOR_EACH (condition, list) {
		if (seen & 1U << condition->arg)
			return true;
		seen |= 1U << condition->arg;
	}
	return false;
}

static int add_rule(struct profile_rules *profile, struct profile_rule rule, struct error *err)
{
	if (profile->rules.count >= PROFILE_RULES_MOST)
		return fail(err, "a profile can have at most %d rules, one for each name",
			    PROFILE_RULES_MOST);
	APPEND(profile->rules, rule);
	return 0;
}

/* As in runc: once two conditions are about one argument, any one of them all is enough. */
static int add_rules(struct profile_rules *profile, const char *call, uint32_t action,
		     conditions list, struct error *err)
{
	struct profile_rule rule = { call, action };

	if (repeats_an_argument(list)) {
		FOR_EACH (one, list)
			TRY(add_rule(profile, (struct profile_rule){ call, action, 1, { *one } },
				     err));
		return 0;
	}
	FOR_EACH (condition, list)
		rule.conditions[rule.condition_count++] = *condition;
	return add_rule(profile, rule, err);
}

static int read_entry(json_t *entry, void *context, struct error *err)
{
	const struct reader *reader = context;
	struct tally included = { 0 };
	struct tally excluded = { 0 };
	conditions list = { 0 };
	strings calls = { 0 };
	uint32_t action = 0;

	TRY(fields_check(entry, "name names action errnoRet args includes excludes comment", err));
	TRY(read_calls(entry, &calls, err));
	TRY(read_action(entry, "action", "errnoRet", &action, err));
	TRY(fields_each(entry, "args", read_condition, &list, err));
	TRY(read_scope(entry, "includes", reader->machine, &included, err));
	TRY(read_scope(entry, "excludes", reader->machine, &excluded, err));
	if (included.met < included.tests || excluded.met)
		return 0;
	FOR_EACH (call, calls)
		TRY(add_rules(reader->profile, *call, action, list, err));
	return 0;
}

static int check_architecture(json_t *name, void *context, struct error *err)
{
	(void)context;
	if (!json_is_string(name) || !text_after(json_string_value(name), "SCMP_ARCH_"))
		return fail(err, "write an architecture, such as SCMP_ARCH_X86_64");
	return 0;
}

static int check_family(json_t *family, void *context, struct error *err)
{
	TRY(fields_check(family, "architecture subArchitectures", err));
	TRY(check_architecture(fields_get(family, "architecture"), context, err));
	return fields_each(family, "subArchitectures", check_architecture, context, err);
}

/* They only add ABIs to the machine's own, and cordon's filter ends a process that uses one. */
static int check_architectures(const json_t *top, struct error *err)
{
	if (json_array_size(fields_get(top, "architectures")) &&
	    json_array_size(fields_get(top, "archMap")))
		return fail(err, "write either architectures or archMap");
	TRY(fields_each(top, "architectures", check_architecture, NULL, err));
	return fields_each(top, "archMap", check_family, NULL, err);
}

int profile_rules_read(const char *text, struct profile_machine machine,
		       struct profile_rules *profile, struct error *err)
{
	struct reader reader = { machine, profile };
	json_error_t fault;
	json_auto_t *top = json_loads(quote_long_numbers(text), JSON_REJECT_DUPLICATES, &fault);

	*profile = (struct profile_rules){ 0 };
	if (!top)
		return fail(err, "line %d is not valid JSON: %s", fault.line, fault.text);
	TRY(fields_check(top, "defaultAction defaultErrnoRet architectures archMap syscalls", err));
	TRY(read_action(top, "defaultAction", "defaultErrnoRet", &profile->otherwise, err));
	TRY(check_architectures(top, err));
	return fields_each(top, "syscalls", read_entry, &reader, err);
}
