/* cordon rm: deletes tasks' folders, and with --branch their branches. */
#include "base/say.h"
#include "cli/commands.h"
#include "reaper/removal.h"

static const struct option options[] = {
	{ "branch", NULL, "delete its branch and side refs too, if they are merged",
	  option_set_switch, offsetof(struct removal, branch) },
	{ "force", NULL, "also delete work that is nowhere else", option_set_switch,
	  offsetof(struct removal, force) },
	{ 0 },
};

static int rm_main(const char *const *words, struct error *err)
{
	struct removal removal = { 0 };
	strings names = { 0 };
	struct state state;
	int status = 0;

	TRY(subcommand_parse_task(&subcommand_rm, &removal, words, 1, SIZE_MAX, &names, err));
	TRY(state_open(&state, err));
	FOR_EACH (name, names)
		if (removal_by_name(&state, *name, removal, err) < 0) {
			complain_of(err);
			status = STATUS_FAILED;
		}
	return status;
}

const struct subcommand subcommand_rm = {
	"rm",
	"[--branch] [--force] TASK...",
	"Delete tasks, and with --branch their branches",
	options,
	rm_main,
};
