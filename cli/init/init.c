/* cordon init: writes a first policy, from the user's package managers and the repository. */
#include "cli/init/init.h"

#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "cli/commands.h"
#include "common/caller.h"
#include "policy/layers.h"
#include "worktree/in_place/in_place.h"

#include <string.h>

/* Too little for more rules than a policy can have, or a variable that execve refuses. */
enum { POLICY_MOST_KIB = 64 };

struct settings {
	bool force;
	bool print;
};

static const struct option options[] = {
	{ "force", NULL, "replace an existing " REPOSITORY_POLICY, option_set_switch,
	  offsetof(struct settings, force) },
	{ "print", NULL, "print the policy and write no file", option_set_switch,
	  offsetof(struct settings, print) },
	{ 0 },
};

static int write_policy(const char *path, const char *text, bool force, struct error *err)
{
	if ((force ? replace_file : create_file)(AT_FDCWD, path, text) == 0)
		return 0;
	if (errno == EEXIST)
		return fail(err, "%s exists; --force replaces it, and --print shows the new one",
			    path);
	return fail_errno(err, "cannot write %s", path);
}

static int first_policy_main(const char *const *words, struct error *err)
{
	struct settings settings = { 0 };
	struct in_place place;

	TRY(subcommand_parse(&subcommand_init, &settings, words, NULL, err));
	if (!caller()->directory)
		return fail(err, "the current folder is gone; change to one that exists");

	/* A folder that is too wide, such as the home, has never been a task's workspace. */
	const char *workspace = in_place_find(&place, IGNORED) == 0 ? place.top : NULL;
	const char *path =
		path_join(workspace ? workspace : caller()->directory, REPOSITORY_POLICY);
	hints suggested = workspace ? project_survey(workspace, place.outer_git_dir) : (hints){ 0 };
	const char *text = registry_policy(registries_find(workspace), suggested);

	if (strlen(text) > KIB(POLICY_MOST_KIB))
		return fail(err,
			    "the settings name more registries than fit in %d KiB; write %s "
			    "yourself",
			    POLICY_MOST_KIB, path);
	if (settings.print) {
		fputs(text, stdout);
		return 0;
	}
	TRY(write_policy(path, text, settings.force, err));
	say("wrote %s; read it before you commit it, and run 'cordon trust' for it to count", path);
	return 0;
}

const struct subcommand subcommand_init = {
	"init",
	"[--force] [--print]",
	"Write a first policy from your package managers and the repository",
	options,
	first_policy_main,
};
