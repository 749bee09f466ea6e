#include "worktree/host/live_branches.h"

#include "base/text.h"
#include "common/task_name.h"

#define HEADS "refs/heads/"

enum { DIGITS = 12 };

int live_branches_list(const struct repository *source, const char *task, live_branches *branches,
		       struct error *err)
{
	strings lines = { 0 };

	TRY(repository_lines(source,
			     ARGUMENTS("for-each-ref",
				       "--format=%(objectname) %(refname:strip=2) %(worktreepath)",
				       pool_format(HEADS "%s@*", task_branch(task))),
			     &lines, err));
	FOR_EACH (line, lines) {
		strings words = text_pieces(*line, ' ');
		const char *at =
			words.count > 1 && repository_is_object_name(source, words.items[0])
				? strchr(words.items[1], '@')
				: NULL;
		const char *rest = at ? strchrnul(strchrnul(*line, '@'), ' ') : NULL;

		if (at && strspn(at + 1, TEXT_HEX) == DIGITS)
			APPEND(*branches,
			       (struct live_branch){ .name = words.items[1],
						     .start = pool_slice(at + 1, DIGITS),
						     .tip = words.items[0],
						     .checkout = rest + (*rest == ' ') });
	}
	return 0;
}

const char *live_branch_name(const struct repository *source, const char *task, const char *commit)
{
	const char *first = pool_format("%s@%.*s", task_branch(task), DIGITS, commit);
	const char *name = first;

	for (int n = 2; repository_ask(source, ARGUMENTS("rev-parse", "--verify", "--quiet",
							 pool_format(HEADS "%s", name)));
	     n++)
		name = pool_format("%s.%d", first, n);
	return name;
}

bool live_branch_is_in(const struct repository *source, const char *task, const char *top)
{
	live_branches branches = { 0 };

	live_branches_list(source, task, &branches, IGNORED);
	FOR_EACH (branch, branches)
		if (text_equal(branch->checkout, top))
			return true;
	return false;
}

void live_branches_tidy(const struct repository *source, const char *task)
{
	live_branches branches = { 0 };

	live_branches_list(source, task, &branches, IGNORED);
	FOR_EACH (branch, branches)
		/* git knows of a rebase or a bisection that has left it for the moment. */
		if (!branch->checkout[0] && text_after(branch->tip, branch->start))
			program_run(HOST_GIT(source, "branch", "--quiet", "-D", branch->name), NULL,
				    IGNORED);
}
