#include "cli/live_commits.h"

#include "base/say.h"
#include "base/text.h"
#include "worktree/host/live_branches.h"
#include "worktree/lists.h"

/* What a cherry-pick or a rebase keeps of a commit, even through a conflict. */
#define IDENTITY "--format=%at %ae %s"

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

int live_commits_check(const struct review *review, bool to_merge, struct error *err)
{
	live_branches branches = { 0 };
	bool is_whole = true;

	TRY(live_branches_list(&review->source, review->name, &branches, err));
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
		live_branches_tidy(&review->source, "*");
	return 0;
}
