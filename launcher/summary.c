#include "launcher/summary.h"

#include "core/files.h"
#include "core/say.h"
#include "core/text.h"
#include "proxy/refusal.h"
#include "worktree/changes.h"

#define LISTING_MOST MIB(16)

enum { REFUSALS_SHOWN_MOST = 20, FLAGGED_SHOWN_MOST = 8 };

void summary_of_work(const struct worktree *worktree, const struct saved_work *saved)
{
	const char *changes = "no changes";
	const char *others = "";

	if (saved->commits || saved->files)
		changes = pool_format("%s%s, %s changed", text_counted(saved->commits, "commit"),
				      !saved->leftovers ? ""
				      : saved->commits == 1
					      ? " (what was left uncommitted)"
					      : " (the last is what was left uncommitted)",
				      text_counted(saved->files, "file"));
	if (saved->side_refs)
		others = pool_format("; %s under %s/",
				     text_counted((int64_t)saved->side_refs, "more ref"),
				     worktree_ref_space(worktree));
	if (saved->displaced)
		complain("the branch %s could not be set: it is checked out, or somebody else has "
			 "made or "
			 "moved it; the work is on %s",
			 worktree->branch, saved->ref);
	if (saved->ref)
		say("%s: %s%s", saved->ref, changes, others);
	else
		say("no changes, so no branch was made%s", others);
	if (saved->left_behind)
		complain("not on the branch: %s; %s is kept until you delete it",
			 saved->left_behind, worktree->folder);
}

void summary_of_flagged(const struct worktree *worktree, const struct saved_work *saved)
{
	const struct repository *source = &worktree->source;
	const char *base = worktree->base ? worktree->base : changes_empty_tree(source);
	struct changes changes;
	struct error err;

	if (!saved->commit || text_equal(saved->commit, base))
		return;
	if (changes_find(source, (strings){ &base, 1 }, saved->commit, LISTING_MOST, &changes,
			 &err) < 0) {
		complain("cannot tell whether flagged paths changed: %s", err.text);
		return;
	}

	size_t count = changes.flagged.count;
	strings shown = { changes.flagged.items,
			  count < FLAGGED_SHOWN_MOST ? count : FLAGGED_SHOWN_MOST };

	if (count)
		say("%s to review: %.2000s%s", text_counted((int64_t)count, "flagged path"),
		    text_join(shown, ", "), count > shown.count ? ", and more" : "");
}

static void summary_of_ledger(const struct egress_log *log, enum ledger which, const char *verb)
{
	const struct egress_ledger *ledger = &log->ledgers[which];
	strings items = { 0 };

	FOR_EACH (tally, ledger->hosts)
		if (items.count < REFUSALS_SHOWN_MOST)
			APPEND(items, pool_copy(refusal_explain(&tally->first).text));
	if (ledger->hosts.count > items.count)
		APPEND(items,
		       which == LEDGER_UNREACHABLE
			       ? "and more"
			       : pool_format("and more: see 'cordon audit --task %s'", log->task));
	if (items.count)
		say("%s %s", verb, text_join(items, ", "));
}

void summary_of_egress(const struct egress *egress)
{
	summary_of_ledger(&egress->log, LEDGER_REFUSED, "refused");
	summary_of_ledger(&egress->log, LEDGER_REPORTED, "would have refused");
	summary_of_ledger(&egress->log, LEDGER_UNREACHABLE, "allowed, but failed:");
	if (egress->dropped)
		say("dropped %s (only TCP leaves the task%s)",
		    text_counted((int64_t)egress->dropped, "UDP or ICMP packet"),
		    egress->policy.loopback_udp ? ""
						: "; --allow-loopback-udp allows UDP within it");
}
