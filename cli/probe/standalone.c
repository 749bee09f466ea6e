/*
 * cordon-probe: `cordon probe` without --through, linked statically so that it runs in any image.
 */
#include "base/say.h"
#include "cli/probe/foreign.h"

static int probe_main(const char *const *words, struct error *err)
{
	struct foreign_settings settings = { 0 };
	const struct command_line line = options_split(foreign_options, words);

	TRY(options_take(&line, &settings, err));
	if (line.help) {
		printf("Usage: cordon-probe [OPTIONS]\nTest the walls of the place where it "
		       "runs.\n\nOptions:\n");
		options_print(foreign_options, stdout);
		return 0;
	}
	if (*line.operands)
		return fail(err, "cordon-probe does not take '%.200s'; see --help", *line.operands);
	return foreign_probe_here(&settings, err);
}

int main(int argc, char **argv)
{
	struct error err = { 0 };
	int status = probe_main((const char *const *)argv + (argc > 0), &err);

	if (status >= 0)
		return fflush(stdout) == 0 ? status : STATUS_FAILED;
	complain_of(&err);
	return STATUS_FAILED;
}
