#include "task/subcommand.h"

#include "base/say.h"
#include "base/text.h"
#include "policy/layers.h"

#include <stdlib.h>

const struct option no_options[] = { { 0 } };
const struct option json_options[] = { { "json", NULL, "print JSON", option_set_switch }, { 0 } };
const struct option json_array_options[] = {
	{ "json", NULL, "print a JSON array", option_set_switch },
	{ 0 },
};

static const struct option *options_of(const struct subcommand *subcommand)
{
	LIST(struct option) joined = { 0 };

	if (!subcommand->shared_options)
		return subcommand->options;
	for (const struct option *own = subcommand->options; own->name; own++)
		APPEND(joined, *own);
	for (const struct option *shared = subcommand->shared_options; shared->name; shared++)
		APPEND(joined, *shared);
	return joined.items;
}

static int take_policy(const struct command_line *line, struct policy_parser *parser,
		       struct error *err)
{
	/* The layers come before the flags, which can use their groups and have the last word. */
	if (!line->help)
		TRY(layers_read_own(parser, err));
	if (!line->help && !options_last(line, "policy"))
		TRY(layers_read_repositorys(parser, err));
	TRY(options_take(line, parser, err));
	parser->invocation.line = *line;
	say_quietly(parser->invocation.quiet);
	if (parser->untrusted)
		say("%s does not count until you have read it and run 'cordon trust'",
		    parser->untrusted);
	if (parser->untrusted_include && !parser->policy.in_place && !parser->policy.no_workspace)
		say("%s %s until you have read it and run 'cordon trust'",
		    parser->untrusted_include,
		    trust_is_on_record(parser->untrusted_include)
			    ? "has changed, and does not count"
			    : "does not count");
	return 0;
}

void examples_print(const char *lines)
{
	printf("\nExamples:\n");
	FOR_EACH (line, text_lines(lines)) {
		int length = (int)strcspn(*line, "\t");

		printf("  $ %-50.*s # %s\n", length, *line, *line + length + 1);
	}
}

struct command_line subcommand_split(const struct subcommand *subcommand, const char *const *words)
{
	return options_split(options_of(subcommand), words);
}

int subcommand_take(const struct subcommand *subcommand, void *settings,
		    const struct command_line *line, struct error *err)
{
	if (subcommand->options == policy_options || subcommand->shared_options == policy_options)
		TRY(take_policy(line, settings, err));
	else
		TRY(options_take(line, settings, err));
	if (!line->help)
		return 0;
	printf("Usage: cordon %s%s%s\n%s.\n", subcommand->name, subcommand->usage[0] ? " " : "",
	       subcommand->usage, subcommand->summary);
	if (subcommand->examples)
		examples_print(subcommand->examples);
	options_print(options_of(subcommand), stdout);
	exit(0);
}

int subcommand_parse(const struct subcommand *subcommand, void *settings, const char *const *words,
		     const char *const **operands, struct error *err)
{
	const struct command_line line = subcommand_split(subcommand, words);

	TRY(subcommand_take(subcommand, settings, &line, err));
	if (operands)
		*operands = line.operands;
	else if (*line.operands)
		return fail(err, "'cordon %s' does not take '%.200s'; see 'cordon %s --help'",
			    subcommand->name, *line.operands, subcommand->name);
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
