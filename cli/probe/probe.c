/* cordon probe: tests a sandbox that is not cordon's, from inside it or through it. */
#include "cli/commands.h"
#include "cli/probe/through.h"

struct settings {
	struct foreign_settings foreign;
	bool through;
	const char *inner;
};

static const struct option options[] = {
	{ "through", NULL, "run the probe behind the command that follows, with witnesses outside",
	  option_set_switch, offsetof(struct settings, through) },
	{ "inner", "PATH",
	  "with --through, the path of cordon-probe inside (default: run cordon itself)",
	  option_set_text, offsetof(struct settings, inner) },
	{ 0 },
};

static int probe_main(const char *const *words, struct error *err)
{
	struct settings settings = { 0 };
	const char *const *prefix;

	TRY(subcommand_parse(&subcommand_probe, &settings, words, &prefix, err));
	if (settings.through != (prefix[0] != NULL) || (settings.inner && !settings.through))
		return fail(err, "write 'cordon probe [OPTIONS]', or 'cordon probe [OPTIONS] "
				 "--through COMMAND...'");
	if (settings.through)
		return through_probe(&settings.foreign, prefix, settings.inner, err);
	return foreign_probe_here(&settings.foreign, err);
}

const struct subcommand subcommand_probe = {
	"probe",
	"[OPTIONS] [--through COMMAND...]",
	"Test the walls of this place, or of another sandbox",
	options,
	probe_main,
	foreign_options,
};
