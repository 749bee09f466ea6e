#include "cli/commands.h"

#include "base/text.h"

#define ADDRESS(name) &subcommand_##name,

const struct subcommand *const subcommands[] = { SUBCOMMANDS(NO_JOB, ADDRESS) NULL };

const struct subcommand *subcommand_named(const char *name)
{
	for (size_t i = 0; subcommands[i]; i++)
		if (text_equal(name, subcommands[i]->name))
			return subcommands[i];
	return NULL;
}
