#include "base/text.h"
#include "cli/docker/docker.h"
#include "common/patterns.h"
#include "policy/parser.h"

#define WORKSPACE_OPTIONS "from resume in-place dirty copy protect unprotect"
#define IMPLIED_OPTIONS "image no-workspace"

enum { VALUE_SHOWN_MOST = 200, REPEATS_MOST = 10000 };

int flag_read_truth(const char *text, bool *truth, struct error *err)
{
	*truth = name_matches(text, "1 t T true TRUE True");
	if (!*truth && !name_matches(text, "0 f F false FALSE False"))
		return fail(err, "write true or false");
	return 0;
}

/* The value is not copied: cordon wipes a password out of its command line by this pointer. */
const char *request_value(const struct docker_request *request, const char *name)
{
	const char *value = NULL;

	FOR_EACH (given, request->given)
		if (text_equal(given->name, name))
			value = given->value;
	return value;
}

void request_add(struct docker_request *request, const char *option, const char *value)
{
	APPEND(request->words, pool_format("--%s", option));
	if (value)
		APPEND(request->words, value);
}

int flag_pass(struct docker_request *request, const char *value, struct error *err)
{
	const char *name = request->flag->native ?: request->flag->name;

	(void)err;
	if (request->flag->value_name)
		request_add(request, name, value);
	else
		request_add(request, pool_format("%s=%s", name, value), NULL);
	return 0;
}

int flag_pass_if_set(struct docker_request *request, const char *value, struct error *err)
{
	return value[0] ? flag_pass(request, value, err) : 0;
}

int flag_refuse(struct docker_request *request, const char *value, struct error *err)
{
	const struct docker_flag *flag = request->flag;
	const char *usual = flag->usual ? flag->usual : flag->value_name ? "" : "false";

	return !value[0] || text_equal(value, usual) ? 0 : fail(err, "%s", flag->refusal);
}

static void *field(struct docker_request *request)
{
	return (char *)request + request->flag->offset;
}

int flag_set_switch(struct docker_request *request, const char *value, struct error *err)
{
	return flag_read_truth(value, field(request), err);
}

int flag_set_text(struct docker_request *request, const char *value, struct error *err)
{
	(void)err;
	*(const char **)field(request) = value;
	return 0;
}

int flag_add_text(struct docker_request *request, const char *value, struct error *err)
{
	strings *list = field(request);

	if (list->count >= REPEATS_MOST)
		return fail(err, "it can be given at most %d times", REPEATS_MOST);
	APPEND(*list, value);
	return 0;
}

/* `attached` is a value that came in the same word; otherwise one is taken from `*words`. */
static int take(const struct docker_flag *flag, struct docker_request *request,
		const char *attached, const char *const **words, struct error *err)
{
	const char *value = attached ? attached : flag->value_name ? **words : "true";
	bool truth = false;

	if (!value)
		return fail(err, "--%s needs a value, %s", flag->name, flag->value_name);
	*words += !attached && flag->value_name;
	if (!flag->value_name) {
		if (flag_read_truth(value, &truth, err) < 0)
			return fail_within(err, "--%s", flag->name);
		value = truth ? "true" : "false";
	}
	request->flag = flag;
	APPEND(request->given, (struct given_flag){ flag->name, value });
	if (!flag->take || flag->take(request, value, err) == 0)
		return 0;
	/* A variable's value may be a secret. */
	if (!flag->value_name || text_equal(flag->name, "env"))
		return fail_within(err, "--%s", flag->name);
	return fail_within(err, "--%s '%.*s'", flag->name, VALUE_SHOWN_MOST, value);
}

/* One of cordon's own, which checks its values itself. */
static int take_native(const struct option *option, struct docker_request *request,
		       const char *word, const char *attached, const char *const **words,
		       struct error *err)
{
	size_t first = request->words.count;
	bool is_on = true;

	APPEND(request->words, word);
	for (int values = option->value_name ? !attached + option->paired : 0; values; values--) {
		if (!**words)
			return fail(err, "--%s needs %s", option->name, option->value_name);
		APPEND(request->words, *(*words)++);
	}
	APPEND(request->given,
	       (struct given_flag){ option->name, NULL, first, request->words.count - first });
	if (!option->value_name && attached &&
	    option_set_switch((struct option_target){ .field = &is_on }, attached, err) < 0)
		return fail_within(err, "--%s", option->name);
	if (is_on && name_matches(option->name, WORKSPACE_OPTIONS))
		request->needs_workspace = option->name;
	request->has_mirror |= text_equal(option->name, "mirror");
	return 0;
}

static int fail_unsupported(const struct docker_request *request, const char *flag,
			    struct error *err)
{
	const char *names = request->command->names;

	return fail(err, "%.200s is not supported; 'cordon docker %.*s --help' lists what is", flag,
		    (int)strcspn(names, ","), names);
}

static const struct docker_flag *find_flag(const struct docker_command *command, const char *name)
{
	for (const struct docker_flag *flag = command->flags; flag->name; flag++)
		if (text_equal(flag->name, name))
			return flag;
	return NULL;
}

bool flag_is_native(const struct docker_command *command, const char *name)
{
	return command->describes_container && !find_flag(command, name) &&
	       options_find(policy_options, name) && !name_matches(name, IMPLIED_OPTIONS);
}

static int parse_long(struct docker_request *request, const char *word, const char *const **words,
		      struct error *err)
{
	size_t length = strcspn(word, "=");
	const char *name = pool_slice(word + 2, length - 2);
	const char *attached = word[length] ? word + length + 1 : NULL;
	const struct docker_flag *flag = find_flag(request->command, name);

	if (flag)
		return take(flag, request, attached, words, err);
	if (request->command->describes_container && name_matches(name, IMPLIED_OPTIONS))
		return fail(
			err,
			"--%s follows from the rest of Docker's line; drop it, or use 'cordon run'",
			name);
	if (flag_is_native(request->command, name))
		return take_native(options_find(policy_options, name), request, word, attached,
				   words, err);
	request->help = text_equal(name, "help");
	return request->help ? 0 : fail_unsupported(request, pool_slice(word, length), err);
}

static int parse_letters(struct docker_request *request, const char *letters,
			 const char *const **words, struct error *err)
{
	for (; *letters; letters++) {
		const struct docker_flag *flag = request->command->flags;

		while (flag->name && flag->letter != *letters)
			flag++;
		request->help = !flag->name && *letters == 'h';
		if (request->help)
			return 0;
		if (!flag->name)
			return fail_unsupported(request, pool_format("-%c", *letters), err);
		if (letters[1] == '=' && letters[2])
			return take(flag, request, letters + 2, words, err);
		if (flag->value_name)
			return take(flag, request, letters[1] ? letters + 1 : NULL, words, err);
		TRY(take(flag, request, NULL, words, err));
	}
	return 0;
}

int flags_parse(struct docker_request *request, const char *const *words, struct error *err)
{
	bool has_ended = false;
	int result = 0;

	/* It goes on behind a fault, to find a --result that is to have it. */
	while (*words && !request->help) {
		const char *word = *words++;
		struct error *fault = result < 0 ? IGNORED : err;

		if (has_ended || word[0] != '-' || !word[1]) {
			APPEND(request->operands, word);
			has_ended |= request->command->finish != NULL;
		} else if (text_equal(word, "--")) {
			has_ended = true;
		} else if ((word[1] == '-' ? parse_long(request, word, &words, fault)
					   : parse_letters(request, word + 1, &words, fault)) < 0) {
			result = -1;
		}
	}
	return result;
}

bool flag_is_offered(const struct docker_flag *flag)
{
	return flag->take != flag_refuse || flag->usual;
}

const char *flag_value_shown(const struct docker_flag *flag)
{
	return flag->value_name && flag->usual ? flag->usual : flag->value_name;
}

void flags_print(const struct docker_flag *flags)
{
	for (const struct docker_flag *flag = flags; flag->name; flag++)
		if (flag_is_offered(flag))
			printf("  %s--%s%s%s\n",
			       flag->letter ? pool_format("-%c, ", flag->letter) : "", flag->name,
			       flag->value_name ? " " : "", flag_value_shown(flag) ?: "");
}
