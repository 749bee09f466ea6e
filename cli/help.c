/* cordon --help, and the answer to a command that there is not. */
#include "base/text.h"
#include "cli/commands.h"
#include "common/spelling.h"
#include "policy/handlers.h"
#include "worktree/lists.h"

#include <sys/param.h>

#define PRINT_JOB(heading) printf("\n%s:\n", heading);
#define PRINT_COMMAND(word) \
	printf("  %-16s %s\n", subcommand_##word.name, subcommand_##word.summary);

/* What other tools call them. */
static const struct {
	const char *theirs, *ours;
} synonyms[] = {
	{ "ls", "ps" },
	{ "list", "ps" },
	{ "start", "run" },
	{ "remove", "rm" },
	{ "delete", "rm" },
	{ "copy", "cp" },
	{ "images", "image ls" },
	{ "pull", "image pull" },
	{ "rmi", "image rm" },
	{ "show", "diff" },
	{ "version", "--version" },
	{ "sh", "shell" },
	{ "continue", "run --resume" },
};

void help_print(void)
{
	printf("Usage: cordon COMMAND [OPTIONS]\n"
	       "Runs tasks in a sandbox whose walls are proven before each one starts.\n");
	SUBCOMMANDS(PRINT_JOB, PRINT_COMMAND)
	examples_print("cordon run --allow @github -- make test\tone command, with one more host\n"
		       "cordon run --name fix --profile claude\tan agent, on a branch of its own\n"
		       "cordon run --resume fix\tgo on where it stopped\n"
		       "cordon diff fix\treview its work\n"
		       "cordon merge --rm fix\ttake that, and remove the task");
	printf("\n'cordon COMMAND --help' lists a command's options; 'cordon --version' names the "
	       "build.\n");
}

static strings beginning_with(const char *start)
{
	strings names = { 0 };

	for (size_t i = 0; subcommands[i]; i++)
		if (text_after(subcommands[i]->name, start))
			APPEND(names, subcommands[i]->name);
	return names;
}

/* A name of two words is compared with two, if there are so many. */
static strings nearest_to(const char *const *words)
{
	size_t least = SIZE_MAX;
	strings names = { 0 };

	for (size_t i = 0; subcommands[i]; i++) {
		const char *name = subcommands[i]->name;
		const char *typed = words[0];

		if (strchr(name, ' ') && words[1] && words[1][0] != '-')
			typed = pool_format("%.64s %.64s", words[0], words[1]);
		else
			name = first_word(name);

		size_t distance = text_distance(typed, name);

		if (distance > MAX(strlen(name) / 3, 1) || distance > least)
			continue;
		names = distance < least ? (strings){ 0 } : names;
		least = distance;
		APPEND(names, name);
	}
	return strings_sorted(names);
}

int help_fail_unknown(const char *const *words, struct error *err)
{
	strings family = beginning_with(pool_format("%s ", words[0]));
	strings names = nearest_to(words);
	bool is_family = family.count && (!words[1] || words[1][0] == '-');

	if (is_family || (family.count && !names.count))
		return fail(err, "write 'cordon %s'", text_join(family, "', or 'cordon "));
	for (size_t i = 0; i < COUNT(synonyms); i++)
		if (text_equal(words[0], synonyms[i].theirs))
			names = list_of(synonyms[i].ours);
	FOR_EACH (profile, tool_profile_names())
		if (text_equal(words[0], *profile))
			names = list_of(pool_format("run --profile %s", *profile));
	if (!names.count && strlen(words[0]) > 2)
		names = beginning_with(words[0]);
	if (names.count)
		return fail(err, "unknown command '%.200s%s%.200s'; did you mean 'cordon %s'?",
			    words[0], family.count ? " " : "", family.count ? words[1] : "",
			    text_join(names, "', or 'cordon "));
	return fail(err,
		    "unknown command '%.200s'; 'cordon --help' lists the commands, and 'cordon run "
		    "-- %.200s' runs a program",
		    words[0], words[0]);
}
