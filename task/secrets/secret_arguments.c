#include "task/secrets/secret_arguments.h"

#include "base/files.h"
#include "base/text.h"

/* The kernel takes at most 6 MiB. */
#define ARGUMENTS_MOST MIB(8)

static void wipe(const char *text)
{
	if (text)
		memset((char *)text, 'x', strlen(text));
}

static void wipe_settings(const struct policy *policy, const char *name,
			  const struct command_line *line)
{
	const char *start = pool_format("%s=", name);

	FOR_EACH (variable, policy->variables)
		wipe(text_after(*variable, start));
	FOR_EACH (given, line->given)
		if (given->second && text_equal(given->option->name, "setenv") &&
		    text_equal(given->value, name))
			wipe(given->second);
}

static int check_is_absent(const struct secret_value *value, const struct policy *policy,
			   const char *const *command, struct error *err)
{
	const char *name = value->secret->name;
	size_t size;
	const char *shown = read_file(AT_FDCWD, "/proc/self/cmdline", ARGUMENTS_MOST, &size);

	if (!shown)
		return fail_errno(err, "cannot read /proc/self/cmdline");

	strings words = text_split(shown, size, '\0');

	strings_extend(&words, command);
	FOR_EACH (variable, policy->variables)
		if (strstr(*variable, value->bytes))
			return fail(
				err,
				"the value of the secret %s is in the variable %.*s; drop that, "
				"or set it from $%s inside",
				name, (int)strcspn(*variable, "="), *variable, name);
	FOR_EACH (word, words)
		if (strstr(*word, value->bytes))
			return fail(err,
				    "the value of the secret %s is on the command line; put $%s in "
				    "single quotes, for a shell inside to expand",
				    name, name);
	return 0;
}

int secret_arguments_clear(const struct policy *policy, const struct command_line *line,
			   secret_values values, const char *const *command, struct error *err)
{
	/* None of them is passed on, whatever its delivery. */
	FOR_EACH (name, policy->secrets.chosen)
		wipe_settings(policy, *name, line);
	FOR_EACH (value, values)
		if (value->placeholder && value->size)
			TRY(check_is_absent(value, policy, command, err));
	return 0;
}
