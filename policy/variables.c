#include "policy/variables.h"

#include "base/path.h"
#include "base/text.h"
#include "common/caller.h"
#include "common/lines.h"
#include "common/links.h"
#include "common/pair.h"
#include "common/writable.h"
#include "policy/handlers.h"

#include <jansson.h>
#include <sys/stat.h>

#define VARIABLE_NAME TEXT_ALPHANUMERIC "_.-"

enum { VARIABLES_MOST = 10000 };

/* Not in the parser, as the docker front end reads its files before there is one. */
static json_t *suspects;

int variable_take(struct option_target to, const char *value, struct error *err)
{
	strings *variables = to.field;
	const char *name = pool_slice(value, strcspn(value, "="));

	TRY(policy_check_room(variables->count, VARIABLES_MOST, "variables", err));
	if (!text_made_of(name, VARIABLE_NAME))
		return fail(err, "write NAME or NAME=VALUE, with letters, digits and _ in NAME");

	const char *inherited = getenv(name);

	/* A bare name passes on the caller's value, if there is one, as in Docker. */
	if (strchr(value, '='))
		APPEND(*variables, value);
	else if (inherited)
		APPEND(*variables, pool_format("%s=%s", name, inherited));
	if (!strchr(value, '=') && to.parser)
		APPEND(to.parser->inherited, name);
	return 0;
}

int variable_take_pair(struct option_target to, const char *value, struct error *err)
{
	struct pair pair;

	TRY(pair_parse(value, &pair, err));
	if (!text_made_of(pair.first, VARIABLE_NAME))
		return fail(err, "write NAME and then VALUE, with letters, digits and _ in NAME");
	return variable_take(to, pool_format("%s=%s", pair.first, pair.second), err);
}

/* Not /dev/stdin, nor what a shell makes for <(...). */
static bool tasks_could_write(const char *path)
{
	return path && !path_within(path, "/dev") && !path_within(path, "/proc") &&
	       writable_reason(path);
}

int variable_file_check(const char *path, bool is_suspect, bool *is_wary, struct error *err)
{
	const char *folder = path_parent(path);
	const char *real_folder = path_resolve(folder);
	const char *link = tasks_could_write(folder) ? path_loose_link(path, caller()->home) : NULL;
	struct stat about;

	is_suspect |= tasks_could_write(real_folder);
	if (is_suspect && lstat(path, &about) == 0 && !S_ISREG(about.st_mode))
		return fail(err,
			    "%s is a link or no file, which a task could have made; name the file "
			    "itself",
			    path);
	if (link && tasks_could_write(path_parent(link)))
		return fail(err,
			    "a task could have made the link %s; name the file that it leads to",
			    link);
	*is_wary = is_suspect || tasks_could_write(path_resolve(path));
	return 0;
}

bool variable_is_suspect(const char *variable)
{
	return json_object_get(suspects, variable);
}

int variable_file_check_line(const char *line, struct error *err)
{
	suspects = suspects ?: json_object();
	json_object_set_new_nocheck(suspects, line, json_true());
	if (strchr(line, '='))
		return 0;
	return fail(
		err,
		"write NAME=VALUE, or pass yours on with --env %.100s: a task could have written "
		"this file",
		line);
}

static int take_line(struct option_target to, char *line, bool is_wary, struct error *err)
{
	const char *value;

	if (text_after(line, "export ") || text_after(line, "export\t"))
		line += strlen("export ");

	char *equals = strchr(line, '=');

	TRY(settings_clean_value(equals ? equals + 1 : line, "#", &value, err));
	if (equals) {
		*equals = '\0';
		value = pool_format("%s=%s", text_trim(line), value);
	}
	if (is_wary)
		TRY(variable_file_check_line(value, err));
	return variable_take(to, value, err);
}

/* Trust in a repository's policy does not reach to the files that it names. */
int variable_take_file(struct option_target to, const char *value, struct error *err)
{
	const char *path = policy_absolute(to.parser, value);
	bool is_repositorys = to.parser->layer == LAYER_REPOSITORY;
	const char *text;
	bool is_wary;

	TRY(variable_file_check(path, is_repositorys, &is_wary, err));
	if (is_repositorys)
		TRY(policy_check_links(to.parser, value, err));
	else
		policy_note_exposure(to.parser, value, false);
	TRY(settings_load(path, &text, err));
	for (struct lines lines = lines_of_text(text); lines_next(&lines);) {
		char *line = text_trim(pool_slice(lines.text, lines.length));

		if (line[0] && line[0] != '#' && take_line(to, line, is_wary, err) < 0)
			return fail_within(err, "%s:%zu", path, lines.number);
	}
	return 0;
}
