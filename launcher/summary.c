#include "launcher/summary.h"

#include "core/say.h"
#include "core/text.h"

enum { REFUSALS_SHOWN_MOST = 20 };

static const char *counted(int64_t count, const char *thing)
{
	return pool_format("%lld %s%s", (long long)count, thing, count == 1 ? "" : "s");
}

void summary_of_work(const struct worktree *worktree, const struct saved_work *saved)
{
	const char *changes = "no changes";
	const char *others = "";

	if (saved->commits || saved->files)
		changes = pool_format("%s%s, %s changed", counted(saved->commits, "commit"),
				      !saved->leftovers ? ""
				      : saved->commits == 1
					      ? " (what was left uncommitted)"
					      : " (the last is what was left uncommitted)",
				      counted(saved->files, "file"));
	if (saved->side_refs)
		others = pool_format("; %s under %s/",
				     counted((int64_t)saved->side_refs, "more ref"),
				     worktree_ref_space(worktree));
	if (saved->displaced)
		complain("the branch %s could not be made, or was made by somebody else meanwhile; "
			 "the work is on %s",
			 worktree->branch, saved->ref);
	if (saved->ref)
		say("%s: %s%s", saved->ref, changes, others);
	else
		say("no changes, so no branch was made%s", others);
	if (saved->left_behind)
		complain("not on the branch: %s; %s is kept until you delete it",
			 saved->left_behind, worktree->folder);
}

void summary_of_refusals(const struct egress_log *log)
{
	strings refusals = { 0 };

	FOR_EACH (tally, log->refused.hosts)
		if (refusals.count < REFUSALS_SHOWN_MOST)
			APPEND(refusals, pool_copy(egress_explain(&tally->first).text));
	if (log->refused.hosts.count > refusals.count)
		APPEND(refusals, pool_format("and more: see 'cordon audit --task %s'", log->task));
	if (refusals.count)
		say("refused %s", text_join(refusals, ", "));
}
