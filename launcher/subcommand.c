#include "launcher/subcommand.h"

#include <stdlib.h>

int subcommand_parse(const struct subcommand *subcommand, void *settings, const char *const *words,
		     const char *const **operands, struct error *err)
{
	const struct option *options =
		subcommand->shared_options
			? options_joined(subcommand->options, subcommand->shared_options)
			: subcommand->options;
	struct operands rest;

	TRY(options_parse(options, settings, words, &rest, err));
	if (rest.help) {
		printf("Usage: cordon %s%s%s\n%s.\n", subcommand->name,
		       subcommand->usage[0] ? " " : "", subcommand->usage, subcommand->summary);
		if (options->name)
			printf("\nOptions:\n");
		options_print(options, stdout);
		exit(0);
	}
	if (operands)
		*operands = rest.words;
	else if (*rest.words)
		return fail(err, "'cordon %s' does not take '%.200s'; see 'cordon %s --help'",
			    subcommand->name, *rest.words, subcommand->name);
	return 0;
}
