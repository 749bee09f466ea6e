#include "cli/docker/process.h"

#include "base/path.h"
#include "base/text.h"
#include "common/caller.h"
#include "common/lines.h"
#include "policy/settings_file.h"
#include "policy/variables.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* No message repeats a line, which may be a piece of a secret. */
int process_take_file(const struct docker_flag *flag, struct docker_request *request,
		      const char *value, struct error *err)
{
	const char *text;
	bool is_wary;

	(void)flag;
	TRY(variable_file_check(value[0] == '/' || !caller()->directory
					? value
					: path_join(caller()->directory, value),
				false, &is_wary, err));
	TRY(settings_load(value, &text, err));
	text += text_after(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
	/* Docker takes such a file for one line, and so for one variable or one comment. */
	if (!strchr(text, '\n') && strchr(text, '\r') && strchr(text, '\r')[1])
		return fail(err, "its lines end with CR alone; save it with LF or CRLF");
	for (struct lines lines = { .rest = text, .left = strlen(text) }; lines_next(&lines);) {
		size_t number = lines.number;
		const char *line = pool_slice(
			lines.text,
			lines.length - (lines.length && lines.text[lines.length - 1] == '\r'));

		line += strspn(line, " \t\r\v\f");
		if (!line[0] || line[0] == '#')
			continue;
		if (line[0] == '=' || strcspn(line, " \t") < strcspn(line, "="))
			return fail(
				err,
				"line %zu: write NAME=VALUE or NAME, with no blank in or behind "
				"NAME, and no 'export'",
				number);
		if (is_wary && variable_file_check_line(line, err) < 0)
			return fail_within(err, "line %zu", number);
		request_add(request, "env", line);
	}
	return 0;
}

int process_take_folder(const struct docker_flag *flag, struct docker_request *request,
			const char *value, struct error *err)
{
	if (value[0] && value[0] != '/')
		return fail(err, "write an absolute path");
	return flag_pass_if_set(flag, request, value, err);
}

void process_finish(struct docker_request *request)
{
	FOR_EACH (variable, request->variables)
		request_add(request, "env", *variable);
	request_add(request, request->tty ? "tty" : "tty=false", NULL);
	if (request->interactive)
		request_add(request, "interactive", NULL);
	if (request->detach)
		request_add(request, "detach", NULL);
}
