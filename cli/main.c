#include "base/say.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/commands.h"
#include "worktree/host/replay.h"
#include "worktree/host/signer.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/auxv.h>

static int prepare_process(struct error *err)
{
	/* Or a file of ours would take the number, and be taken for a standard stream. */
	for (int fd = 0; fd < 3; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
			return fail_errno(err, "cannot open /dev/null");
	/* If the caller ignores it, children would vanish with their exit statuses. */
	signal(SIGCHLD, SIG_DFL);
	if (getauxval(AT_SECURE))
		return fail(
			err,
			"cordon must not be setuid or have file capabilities; it needs neither");
	return 0;
}

static int run_subcommand(const char *const *words, struct error *err)
{
	const struct subcommand *of_two =
		words[1] ? subcommand_named(pool_format("%s %s", words[0], words[1])) : NULL;
	const struct subcommand *of_one = subcommand_named(words[0]);

	if (of_two || of_one)
		return of_two ? of_two->main(words + 2, err) : of_one->main(words + 1, err);
	return help_fail_unknown(words, err);
}

static int dispatch(const char *const *words, struct error *err)
{
	const char *name = words[0];

	TRY(prepare_process(err));
	if (!name)
		return fail(err,
			    "no command given; try 'cordon run -- COMMAND', or 'cordon --help'");
	if (text_equal(name, "--help") || text_equal(name, "-h") ||
	    (text_equal(name, "help") && !words[1]))
		return help_print(), 0;
	if (text_equal(name, "help"))
		return run_subcommand(
			CONCAT(ARGUMENTS(words[1], words[2]), ARGUMENTS("--help")).items, err);
	if (text_equal(name, "--version"))
		return printf("cordon " VERSION "+" COMMIT "\n") < 0;
	if (text_equal(name, REPLAY_OPTION))
		return replay_main(words + 1, err);
	if (name[0] == '-' && getenv(SIGNER_VARIABLE))
		return signer_main(words, err);
	return run_subcommand(words, err);
}

/* By way of a link that is named docker, the program's name is the command too. */
static const char *const *command_words(const char *const *arguments)
{
	if (!arguments[0])
		return arguments;
	if (!text_equal(basename(arguments[0]), subcommand_docker.name))
		return arguments + 1;
	return CONCAT(ARGUMENTS(subcommand_docker.name), arguments + 1).items;
}

int main(int argc, char **argv)
{
	(void)argc;

	struct error err = { 0 };
	int status = dispatch(command_words((const char *const *)argv), &err);

	if (status >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
		status = fail_errno(&err, "cannot write to standard output");
	if (status >= 0)
		return status;
	complain_of(&err);
	/* Never 0, should a failure have left no status. */
	return err.status ? err.status : STATUS_FAILED;
}
