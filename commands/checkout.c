/* cordon checkout: a task's branch as an ordinary worktree of the source. */
#include "commands/review.h"
#include "core/path.h"
#include "core/say.h"
#include "core/text.h"
#include "core/writable.h"
#include "worktree/drivers.h"

static const struct option options[] = { { 0 } };

/* A step of its own, as an includeIf can give the new worktree drivers that the source lacks. */
static int fill(const char *folder, struct error *err)
{
	const char *top = path_resolve(folder);
	struct repository made;
	struct program git;

	if (!top || caller_move(top) < 0)
		return fail_errno(err, "cannot enter %s", folder);
	TRY(repository_find(&made, err));
	if (!text_equal(made.top, top))
		return fail(err, "git takes %s for a part of %s", folder, made.top);
	TRY(writable_record_checkout(top, err));
	TRY(git_without_drivers(&made, ARGUMENTS("reset", "--hard", "--quiet"), &git, err));
	return program_run(&git, NULL, err);
}

static int check_out(const struct review *review, const char *folder, struct error *err)
{
	struct error ignored;
	struct program git;

	TRY(git_without_drivers(
		&review->source,
		ARGUMENTS("worktree", "add", "--quiet", "--no-checkout", folder, review->ref), &git,
		err));
	TRY(program_run(&git, NULL, err));
	if (fill(folder, err) == 0)
		return 0;
	git = repository_git(&review->source, ARGUMENTS("worktree", "remove", "--force", folder),
			     NULL);
	program_run(&git, NULL, &ignored);
	return -1;
}

static int checkout_main(const char *const *words, struct error *err)
{
	const char *here = caller()->directory;
	strings operands = { 0 };
	struct review review;

	TRY(subcommand_parse_task(&subcommand_checkout, NULL, words, 1, 2, &operands, err));
	TRY(review_open(operands.items[0], false, &review, err));
	if (!review.commit)
		return fail(err, "%s changed nothing, so it has no branch", review.name);

	const char *folder = operands.count > 1
				     ? path_tidy(operands.items[1], here)
				     : pool_format("%s-%s", review.source.top, review.name);

	if (check_out(&review, folder, err) < 0)
		return fail_within(err, "cannot check out %s", review.ref);
	say("%s is checked out in %s; 'git worktree remove' takes it away", review.ref, folder);
	review_name_flagged(&review);
	return 0;
}

const struct subcommand subcommand_checkout = {
	"checkout", "TASK [DIR]",  "Check a task's branch out as an ordinary worktree",
	options,    checkout_main,
};
