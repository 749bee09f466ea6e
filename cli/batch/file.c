#include "cli/batch/file.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/spawn.h"
#include "base/text.h"
#include "common/caller.h"
#include "common/child.h"
#include "common/lines.h"
#include "common/sha256.h"
#include "common/spelling.h"
#include "policy/settings_file.h"
#include "task/record.h"

enum { FILE_MOST_MIB = 64, TASKS_MOST = 100000, KEY_DIGITS = 32 };
/* A fork takes time in proportion to the file, so their number must not grow with it. */
enum { TRIALS_MOST = 32, LINES_A_TRIAL_LEAST = 200 };

static const char *digest_of(const char *text)
{
	return pool_slice(sha256_of(text), KEY_DIGITS);
}

static int take_value(const struct option *option, const json_t *value,
		      struct policy_parser *parser, struct error *err)
{
	const char *text = json_is_string(value)    ? pool_copy(json_string_value(value))
			   : json_is_boolean(value) ? (json_is_true(value) ? "true" : "false")
			   : json_is_number(value)  ? pool_format("%.15g", json_number_value(value))
						    : NULL;

	return text ? option_apply(option, parser, text, err)
		    : fail(err, "write a string, a number, true or false");
}

static int take_variables(const struct option *option, json_t *object, struct policy_parser *parser,
			  struct error *err)
{
	FOR_EACH_MEMBER (name, value, object) {
		if (!json_is_string(value) || strchr(name, '='))
			return fail(err, "write {\"NAME\": \"VALUE\"}, with each value in quotes");
		TRY(option_apply(option, parser,
				 pool_format("%s=%s", name, json_string_value(value)), err));
	}
	return 0;
}

static int take_key(const char *key, json_t *value, struct policy_parser *parser, struct error *err)
{
	const struct option *option = options_find(policy_options, key);
	const struct option *nearest = options_nearest(policy_options, key);

	if (!option)
		return fail(
			err, "there is no such key%s",
			text_distance(key, "command") < 3 || text_equal(key, "cmd")
				? "; did you mean 'command'?"
			: nearest
				? pool_format("; did you mean '%s'?", nearest->name)
				: "; the keys are 'command' and the long options of 'cordon run'");
	if (option->flag_only || text_equal(key, "in-place"))
		return fail(
			err,
			"a task of a batch cannot have that; each is detached, in a new worktree");
	if (json_is_object(value) && text_equal(key, "env"))
		return take_variables(option, value, parser, err);
	if (!json_is_array(value) || !option->repeats)
		return json_is_null(value) ? 0 : take_value(option, value, parser, err);
	FOR_EACH_ELEMENT (each, value)
		TRY(take_value(option, each, parser, err));
	return 0;
}

int batch_line_apply(const struct batch_file *file, const struct batch_line *line,
		     struct policy_parser *parser, struct error *err)
{
	/* As in a policy file: paths start beside it, and with a password in it, it is hidden. */
	parser->paths_from = file->real ? path_parent(file->real) : parser->paths_from;
	parser->reading = file->real;
	FOR_EACH_MEMBER (key, value, line->object)
		if (!text_equal(key, "command") && take_key(key, value, parser, err) < 0)
			return fail_within(err, "%s:%zu: %.100s", file->path, line->number, key);
	parser->reading = NULL;
	return policy_check(parser, err) < 0 ? fail_within(err, "%s:%zu", file->path, line->number)
					     : 0;
}

static int read_command(const json_t *value, strings *command, struct error *err)
{
	if (json_string_length(value))
		strings_extend(command, ARGUMENTS("/bin/sh", "-c", json_string_value(value)));
	FOR_EACH_ELEMENT (word, value)
		if (json_is_string(word))
			APPEND(*command, json_string_value(word));
	if (!command->count || (json_is_array(value) && command->count != json_array_size(value)))
		return fail(
			err,
			"it needs a \"command\": a list of strings, or one string for the shell");
	return 0;
}

static int normalise_keys(json_t *written, json_t *object, struct error *err)
{
	FOR_EACH_MEMBER (key, value, written) {
		if (json_object_get(object, settings_normal_key(key)))
			return fail(err, "it has the key '%.100s' twice", settings_normal_key(key));
		json_object_set(object, settings_normal_key(key), value);
	}
	return 0;
}

/* `seen` counts the lines of each key so far. */
static int read_line(const char *text, json_t *seen, struct batch_line *line, struct error *err)
{
	json_error_t fault;
	json_auto_t *written = json_loads(text, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &fault);
	json_t *object = json_object();

	line->object = object;
	/* jansson's words go on to quote the line, which may hold a secret. */
	if (!written && text[strspn(text, " \t")] != '[') {
		*(strstr(fault.text, " near ") ?: strchr(fault.text, '\0')) = '\0';
		return fail(err, "this is no JSON: %s at column %d", fault.text, fault.column);
	}
	if (!json_is_object(written))
		return fail(err,
			    "write one object a line, such as {\"command\": [\"make\", \"test\"]}");
	TRY(normalise_keys(written, object, err));
	TRY(read_command(json_object_get(object, "command"), &line->command, err));

	const json_t *name = json_object_get(object, "name");

	if (name && !json_is_string(name) && !json_is_null(name))
		return fail(err, "write the name in quotes");
	line->name = json_string_value(name);
	if (line->name)
		TRY(task_check_name(line->name, err));

	const char *canonical = json_dump(object, JSON_SORT_KEYS | JSON_COMPACT);
	const char *key = line->name ? line->name
				     : pool_format("#%s", digest_of(canonical ? canonical : text));
	json_int_t earlier = json_get_number(seen, key, 0);

	if (earlier && line->name)
		return fail(err, "an earlier line has the name '%s' too", line->name);
	json_object_set_new(seen, key, json_integer(earlier + 1));
	line->key = earlier ? pool_format("%s/%lld", key, earlier) : key;
	return 0;
}

static int read_lines(const char *whole, json_t *seen, struct batch_file *file, struct error *err)
{
	for (struct lines lines = lines_of_text(whole); lines_next(&lines);) {
		struct batch_line line = { lines.number };
		char *text = pool_slice(lines.text, lines.length);

		if (text_trim(text)[0] && read_line(text, seen, &line, err) < 0) {
			json_decref(line.object);
			return fail_within(err, "%s:%zu", file->path, lines.number);
		}
		if (line.object)
			APPEND(file->lines, line);
		if (file->lines.count > TASKS_MOST)
			return fail(err, "%s has over %d tasks; split it", file->path, TASKS_MOST);
	}
	return 0;
}

static size_t lines_a_trial(const struct batch_file *file)
{
	return LINES_A_TRIAL_LEAST + file->lines.count / TRIALS_MOST;
}

/* For a child, since the pool would keep each copy of the policy for as long as the batch runs. */
static int try_lines(const struct batch_file *file, size_t first,
		     const struct policy_parser *parser, struct error *err)
{
	for (size_t i = first; i < first + lines_a_trial(file) && i < file->lines.count; i++) {
		struct policy_parser copy = parser_copy(parser);

		TRY(batch_line_apply(file, &file->lines.items[i], &copy, err));
	}
	return 0;
}

int batch_file_read(const char *path, const struct policy_parser *parser, struct batch_file *file,
		    struct error *err)
{
	const char *checkout = checkout_around(caller()->directory);
	/* Freed only after the trials, or malloc() would sort its many pieces in each child. */
	json_auto_t *seen = json_object();
	const char *text;

	*file = (struct batch_file){ text_equal(path, "-") ? "/dev/stdin" : path };

	autoclose int fd = text_equal(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
						 : open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);

	TRY(settings_read_text(fd, file->path, FILE_MOST_MIB, &text, err));
	file->real = path_resolve(file->path);
	/* A pipe is known by what came through it. */
	file->key = digest_of(pool_format("%s\n%s", checkout ? checkout : caller()->directory,
					  file->real ? file->real : text));
	TRY(read_lines(text, seen, file, err));
	if (!file->lines.count)
		return fail(err, "%s has no tasks", file->path);
	for (size_t first = 0; first < file->lines.count; first += lines_a_trial(file))
		TRY(IN_CHILD("the check of the lines", try_lines(file, first, parser, err), err));
	return 0;
}

bool batch_file_needs_workspace(const struct batch_file *file, const struct policy_parser *parser)
{
	const struct option *option = options_find(policy_options, "no-workspace");

	FOR_EACH (line, file->lines) {
		const json_t *value = json_object_get(line->object, option->name);
		struct policy_parser own = { .policy.no_workspace = parser->policy.no_workspace };

		if (value)
			take_value(option, value, &own, IGNORED);
		if (!own.policy.no_workspace)
			return true;
	}
	return false;
}
