/* A template for --format, and behind a NUL a string that a task has chosen. */
#include "tests/fuzz/fuzz.h"

#include "cli/docker/docker.h"

static void fuzz(struct slice input)
{
	struct slice first = input;
	struct error err;
	const char *text;

	read_part(&input, '\0', &first);

	const char *template = text_of(first);
	json_auto_t *chosen = json_text(pool_format("%s\033[2J\n\t\302\233", text_of(input)));
	json_auto_t *data = json_pack("{sO s[O O] s{sO} s{s[{sO}]} s{sb si} sf sn}", "Id", chosen,
				      "Cmd", chosen, chosen, "Labels", json_string_value(chosen),
				      chosen, "Ports", "80/tcp", "HostIp", chosen, "State",
				      "Running", true, "Pid", 10, "Share", 1.5, "Env");

	if (!check_result(template_fill(template, data, &text, &err), &err))
		return;
	/* Unless the template has asked for one, no character of the result acts on a terminal. */
	if (text_equal(template, text_printable(template)) && !strchr(template, '\\') &&
	    !strstr(template, "println"))
		check_printable(text);
}
