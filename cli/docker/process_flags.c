/* The flags that `docker run` and `docker exec` share: variables, folder and streams. */
#include "base/path.h"
#include "cli/docker/docker.h"
#include "common/caller.h"
#include "common/lines.h"
#include "policy/settings_file.h"
#include "policy/variables.h"

/* Its lines are taken literally. No message repeats one, which may be a piece of a secret. */
int process_take_env_file(struct docker_request *request, const char *value, struct error *err)
{
	const char *text;
	bool is_wary;

	TRY(variable_file_check(value[0] == '/' || !caller()->directory
					? value
					: path_join(caller()->directory, value),
				false, &is_wary, err));
	TRY(settings_load(value, &text, err));

	struct lines lines = lines_of_text(text);

	/* Docker takes such a file for one line, and so for one variable or one comment. */
	if (!strchr(text, '\n') && strchr(text, '\r') && strchr(text, '\r')[1])
		return fail(err, "its lines end with CR alone; save it with LF or CRLF");
	lines.ends_at_cr = false;
	while (lines_next(&lines)) {
		bool has_cr = lines.length && lines.text[lines.length - 1] == '\r';
		const char *line = pool_slice(lines.text, lines.length - has_cr);

		line += strspn(line, " \t\r\v\f");
		if (!line[0] || line[0] == '#')
			continue;
		if (line[0] == '=' || strcspn(line, " \t") < strcspn(line, "="))
			return fail(
				err,
				"line %zu: write NAME=VALUE or NAME, with no blank in or behind "
				"NAME, and no 'export'",
				lines.number);
		if (is_wary && variable_file_check_line(line, err) < 0)
			return fail_within(err, "line %zu", lines.number);
		request_add(request, "env", line);
	}
	return 0;
}

int process_take_workdir(struct docker_request *request, const char *value, struct error *err)
{
	if (value[0] && value[0] != '/')
		return fail(err, "write an absolute path");
	return flag_pass_if_set(request, value, err);
}

void process_add_flags(struct docker_request *request)
{
	FOR_EACH (variable, request->variables)
		request_add(request, "env", *variable);
	request_add(request, request->tty ? "tty" : "tty=false", NULL);
	if (request->interactive)
		request_add(request, "interactive", NULL);
	if (request->detach)
		request_add(request, "detach", NULL);
}
