#include "cli/live_branches.h"

#include "base/say.h"
#include "base/text.h"
#include "worktree/lists.h"

#define HEADS "refs/heads/"
/* What a cherry-pick or a rebase keeps of a commit, even through a conflict. */
#define IDENTITY "--format=%at %ae %s"

enum { DIGITS = 12 };

struct live_branch {
	const char *name;
	const char *start;
	const char *tip;
	const char *checkout; /* "" for none */
};

typedef LIST(struct live_branch) live_branches;

/* `task` can be a pattern. */
static int list(const struct repository *source, const char *task, live_branches *branches,
		struct error *err)
{
	strings lines = { 0 };

	TRY(repository_lines(source,
			     ARGUMENTS("for-each-ref",
				       "--format=%(objectname) %(refname:strip=2) %(worktreepath)",
				       pool_format(HEADS "cordon/%s@*", task)),
			     &lines, err));
	FOR_EACH (line, lines) {
		strings words = text_pieces(*line, ' ');
		const char *at =
			words.count > 1 && repository_is_object_name(source, words.items[0])
				? strchr(words.items[1], '@')
				: NULL;
		const char *rest = at ? strchrnul(strchr(*line, '@'), ' ') : NULL;

		if (at && strspn(at + 1, TEXT_HEX) == DIGITS)
			APPEND(*branches,
			       (struct live_branch){ .name = words.items[1],
						     .start = pool_slice(at + 1, DIGITS),
						     .tip = words.items[0],
						     .checkout = rest + (*rest == ' ') });
	}
	return 0;
}

const char *live_branch_name(const struct review *review)
{
	const char *first = pool_format("cordon/%s@%.*s", review->name, DIGITS, review->commit);
	const char *name = first;

	for (int n = 2;
	     repository_ask(&review->source, ARGUMENTS("rev-parse", "--verify", "--quiet",
						       pool_format(HEADS "%s", name)));
	     n++)
		name = pool_format("%s.%d", first, n);
	return name;
}

bool live_branch_is_in(const struct review *review, const char *top)
{
	live_branches branches = { 0 };

	list(&review->source, review->name, &branches, IGNORED);
	FOR_EACH (branch, branches)
		if (text_equal(branch->checkout, top))
			return true;
	return false;
}

static int list_identities(const struct repository *source, strings tips, strings others,
			   strings *identities, struct error *err)
{
	strings words = CONCAT(ARGUMENTS("rev-list", "--ignore-missing", "--no-merges",
					 "--no-commit-header", IDENTITY),
			       list_excluding(tips, others).items, ARGUMENTS("--"));

	return repository_lines(source, words.items, identities, err);
}

static int count_left_out(const struct review *review, const struct live_branch *branch,
			  size_t *count, struct error *err)
{
	strings kept = CONCAT(ARGUMENTS(review->commit), ARGUMENTS(review->head));
	strings users = { 0 };
	strings others = { 0 };

	TRY(list_identities(&review->source, list_of(branch->tip),
			    CONCAT(ARGUMENTS(branch->start), kept.items), &users, err));
	if (users.count && kept.count)
		TRY(list_identities(&review->source, kept, list_of(branch->start), &others, err));
	*count = list_without(users, strings_sorted(others)).count;
	return 0;
}

int live_branches_check(const struct review *review, bool to_merge, struct error *err)
{
	live_branches branches = { 0 };
	bool is_whole = true;

	TRY(list(&review->source, review->name, &branches, err));
	FOR_EACH (branch, branches) {
		size_t count = 0;

		if (!text_after(branch->tip, branch->start))
			TRY(count_left_out(review, branch, &count, err));
		if (!count)
			continue;
		is_whole = false;
		complain("the work of %s lacks %s that you made while it ran; %s 'git cherry-pick "
			 "%s..%s'%s",
			 review->name, text_counted((int64_t)count, "commit"),
			 review->is_running
				 ? pool_format("after 'cordon sync %s', the task can run",
					       review->name)
				 : pool_format("run 'cordon checkout %s', and there", review->name),
			 branch->start, branch->name, to_merge ? ", or delete that branch" : "");
	}
	if (to_merge && !is_whole)
		return fail(err, "nothing was merged, as that would be left out");
	if (to_merge)
		live_branches_tidy(&review->source);
	return 0;
}

void live_branches_tidy(const struct repository *source)
{
	live_branches branches = { 0 };

	list(source, "*", &branches, IGNORED);
	FOR_EACH (branch, branches)
		/* git knows of a rebase or a bisection that has left it for the moment. */
		if (!branch->checkout[0] && text_after(branch->tip, branch->start))
			program_run(HOST_GIT(source, "branch", "--quiet", "-D", branch->name), NULL,
				    IGNORED);
}
