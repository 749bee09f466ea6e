/* cordon checkout: a task's branch as an ordinary worktree of the source. */
#include "core/path.h"
#include "core/say.h"
#include "core/text.h"
#include "launcher/review.h"
#include "worktree/drivers.h"

static const struct option options[] = { { 0 } };

static int checkout_main(const char *const *words, struct error *err)
{
	const char *here = caller()->directory;
	strings operands = { 0 };
	struct review review;
	struct program git;

	TRY(subcommand_parse_task(&subcommand_checkout, NULL, words, 1, 2, &operands, err));
	TRY(review_open(operands.items[0], false, &review, err));
	if (!review.commit)
		return fail(err, "%s changed nothing, so it has no branch", review.name);

	const char *folder = operands.count > 1
				     ? path_tidy(operands.items[1], here)
				     : pool_format("%s-%s", review.source.top, review.name);

	TRY(git_without_drivers(&review.source,
				ARGUMENTS("worktree", "add", "--quiet", folder, review.ref), &git,
				err));
	if (program_run(&git, NULL, err) < 0)
		return fail_within(err, "cannot check out %s", review.ref);
	say("%s is checked out in %s; 'git worktree remove' takes it away", review.ref, folder);
	review_name_flagged(&review);
	return 0;
}

const struct subcommand subcommand_checkout = {
	"checkout", "TASK [DIR]",  "Check a task's branch out as an ordinary worktree",
	options,    checkout_main,
};
