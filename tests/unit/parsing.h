/* Each of these starts `parser` afresh, and leaves its complaint in `err`. */
#pragma once

#include "tests/unit/unit.h"

#include "common/program.h"
#include "policy/parser.h"

static struct policy_parser parser;
static struct error err;

static inline int parse_words(const char *const *words)
{
	const struct command_line line = options_split(policy_options, words);

	parser = parser_defaults();
	return options_take(&line, &parser, &err);
}

#define parse(...) parse_words(ARGUMENTS(__VA_ARGS__))

static inline int parse_text(const char *text)
{
	parser = parser_defaults();
	return policy_take_text(&parser, "/policy.ini", text, &err);
}

static inline const char *description(void)
{
	return text_join(policy_describe(&parser.policy), "; ");
}

/* From the description of the policy that it has, whose revision must stay. */
static inline void restore(void)
{
	const char *revision = policy_revision(&parser.policy);
	strings lines = policy_describe(&parser.policy);

	parser = parser_defaults();
	assert_int_equal(policy_restore(&parser, lines, &err), 0);
	assert_string_equal(policy_revision(&parser.policy), revision);
}
