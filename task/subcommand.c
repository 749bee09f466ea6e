#include "task/subcommand.h"

#include "base/say.h"
#include "policy/layers.h"

#include <stdlib.h>

/* Before the flags, which can use their groups and have the last word. */
static int read_layers(const struct option *options, struct policy_parser *parser,
		       const char *const *words, struct error *err)
{
	bool help;
	bool named = options_peek(options, words, "policy", &help) != NULL;

	if (help)
		return 0;
	TRY(layers_read_own(parser, err));
	return named ? 0 : layers_read_repositorys(parser, err);
}

int subcommand_parse(const struct subcommand *subcommand, void *settings, const char *const *words,
		     const char *const **operands, struct error *err)
{
	const struct option *options =
		subcommand->shared_options
			? options_joined(subcommand->options, subcommand->shared_options)
			: subcommand->options;
	struct policy_parser *parser = subcommand->options == policy_options ||
						       subcommand->shared_options == policy_options
					       ? settings
					       : NULL;
	struct operands rest;

	if (parser)
		TRY(read_layers(options, parser, words, err));
	TRY(options_parse(options, settings, words, &rest, err));
	if (parser)
		say_quietly(parser->invocation.quiet);
	if (parser && parser->untrusted)
		say("%s does not count until you have read it and run 'cordon trust'",
		    parser->untrusted);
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

int subcommand_parse_task(const struct subcommand *subcommand, void *settings,
			  const char *const *words, size_t least, size_t most, strings *operands,
			  struct error *err)
{
	TRY(subcommand_parse(subcommand, settings, words, &words, err));
	while (*words) {
		APPEND(*operands, *words++);
		TRY(subcommand_parse(subcommand, settings, words, &words, err));
	}
	if (operands->count < least || operands->count > most)
		return fail(err, "write 'cordon %s %s'; 'cordon ps --all' lists the tasks",
			    subcommand->name, subcommand->usage);
	return 0;
}
