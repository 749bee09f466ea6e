/* Which options a run keeps for a repeat, in what form, and which of them a later one replaces. */
#include "cli/repeat.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/caller.h"
#include "common/patterns.h"
#include "common/string_list.h"

#include <sys/stat.h>

/* They say how a task begins, or what becomes of one run. */
#define FOR_ONE_RUN "name from resume snapshot dirty rm result cidfile dry-run quiet"
#define FILES_READ "env-file policy seccomp"

static const char *up_to(const char *text, const char *ends)
{
	return pool_slice(text, strcspn(text, ends));
}

static const char *absolute(const struct kept_option *kept, const char *path)
{
	return path_tidy(
		policy_absolute(&(struct policy_parser){ .paths_from = kept->folder }, path), "/");
}

/* `value` is NULL if the caller's is passed on. */
static void keep_variable(const char *name, const char *value, struct kept_option *kept)
{
	const char *callers = getenv(name);

	kept->name = "env";
	kept->second = NULL;
	/* An empty one is no secret, and may be there to withhold the caller's. */
	kept->value = value && !value[0] ? pool_format("%s=", name) : name;
	if (value ? !value[0] : !callers)
		return;
	kept->stand_in =
		value && callers && !text_equal(value, callers) ? VALUE_ASKED : VALUE_OF_CALLER;
}

/* Another reading of /dev/stdin or of <(...) would give something else, or nothing. */
static bool is_read_once(const char *path)
{
	return text_after(path, "/dev/std") || path_within(path, "/dev/fd") ||
	       path_within(path, "/proc") || S_ISFIFO(file_mode(AT_FDCWD, path, 0));
}

bool kept_option_of(const struct argument *argument, struct kept_option *kept)
{
	const struct option *option = argument->option;
	const char *value = argument->value;

	if (!option || name_matches(option->name, FOR_ONE_RUN))
		return false;
	*kept = (struct kept_option){ .name = option->name,
				      .value = pool_copy(value),
				      .second = argument->second,
				      .folder = parser_start_folder() };
	if (text_equal(option->name, "setenv")) {
		keep_variable(value, argument->second, kept);
	} else if (text_equal(option->name, "env")) {
		keep_variable(up_to(value, "="), strchr(value, '=') ? strchr(value, '=') + 1 : NULL,
			      kept);
	} else if ((option->secret && strpbrk(value, "@=")) ||
		   (name_matches(option->name, FILES_READ) &&
		    is_read_once(absolute(kept, value)))) {
		kept->value = "";
		kept->stand_in = VALUE_GONE;
	}
	return true;
}

/* Two options with one subject cannot both hold, or say the same twice. */
static const char *subject_of(const struct kept_option *kept)
{
	const struct option *option = options_find(policy_options, kept->name);
	const char *name = kept->name;
	const char *value = kept->value;
	const char *colon = strrchr(value, ':');

	if (name_matches(name, "ro rw socket device mirror"))
		return absolute(kept, colon ? colon + 1 : value);
	if (name_matches(name, "ro-bind bind hide tmpfs"))
		return absolute(kept, kept->second
					      ?: text_equal(name, "tmpfs") ? up_to(value, ":")
									   : value);
	if (name_matches(name, "allow allow-private deny"))
		return pool_format("host %s", value);
	if (name_matches(name, "env label ulimit cache add-host"))
		value = up_to(value, name_matches(name, "cache add-host") ? ":" : "=");
	else if (text_equal(name, "publish") && colon)
		value = colon + 1;
	else if (name_matches(name, "copy env-file policy probe-path drill-script"))
		value = absolute(kept, value);
	else if (!option || !option->repeats)
		value = "";
	return pool_format("%s %s", name, value);
}

bool kept_option_replaces(const struct kept_option *later, const struct kept_option *earlier)
{
	POOL_SCOPE;
	const char *colon = strrchr(later->value, ':');

	/* A published port has two ends. */
	if (text_equal(later->name, "publish") && text_equal(earlier->name, "publish") && colon &&
	    text_after(earlier->value,
		       pool_slice(later->value, (size_t)(colon + 1 - later->value))) &&
	    !strchr(earlier->value + (colon + 1 - later->value), ':'))
		return true;
	return earlier->stand_in == VALUE_GONE ? text_equal(later->name, earlier->name)
					       : text_equal(subject_of(later), subject_of(earlier));
}

const char *kept_line_text(const struct kept_line *line)
{
	strings words = { 0 };

	FOR_EACH (kept, line->options) {
		const struct option *option = options_find(policy_options, kept->name);
		const char *value =
			kept->stand_in == VALUE_GONE ? "..." : text_shell_word(kept->value);

		if (option && !option->value_name)
			APPEND(words, text_equal(value, "true")
					      ? pool_format("--%s", kept->name)
					      : pool_format("--%s=%s", kept->name, value));
		else
			APPEND(words, pool_format("--%s %s", kept->name, value));
		if (kept->second)
			APPEND(words, text_shell_word(kept->second));
	}
	if (line->command.count)
		APPEND(words, "--");
	return text_join(CONCAT(words.items, strings_map(line->command, text_shell_word).items),
			 " ");
}
