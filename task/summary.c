#include "task/summary.h"

#include "base/files.h"
#include "base/say.h"
#include "base/text.h"
#include "helpers/proxy/refusal.h"
#include "worktree/host/changes.h"

#define LISTING_MOST MIB(16)

enum { REFUSALS_SHOWN_MOST = 20, ITEMS_SHOWN_MOST = 8 };

static const char *whose(const struct worktree *part)
{
	return part->number ? pool_format("in %s, ", worktree_part_name(part)) : "";
}

static const char *count_changes(const struct saved_work *saved)
{
	if (!saved->commits && !saved->files)
		return "no changes";
	return pool_format("%s%s, %s changed", text_counted(saved->commits, "commit"),
			   !saved->leftovers	 ? ""
			   : saved->commits == 1 ? " (what was left uncommitted)"
						 : " (the last is what was left uncommitted)",
			   text_counted(saved->files, "file"));
}

static void summary_of_trouble(const struct worktree *part, const struct saved_work *saved)
{
	if (saved->displaced)
		complain(
			"%sthe branch %s could not be set: it is checked out, or somebody else has "
			"made or moved it; the work is on %s",
			whose(part), part->branch, saved->ref);
	if (saved->not_followed)
		complain("%sHEAD and the index stay as they are, as %s; the files are as the task "
			 "left them",
			 whose(part), saved->not_followed);
	if (saved->unfinished)
		complain("%sthe task ended in the middle of %.40s, of which only the files are "
			 "left; see 'git status'",
			 whose(part), saved->unfinished);
	if (saved->contested.count)
		say("%syou staged these too, and your versions stay: %s", whose(part),
		    summary_list(saved->contested));
	if (saved->stale_index)
		complain("%sthe index could not be updated, so run 'git reset'; %s", whose(part),
			 saved->stale_index);
}

void summary_of_work(const struct worktree *part, const struct saved_work *saved)
{
	const char *others =
		saved->side_refs ? pool_format("; %s under %s/",
					       text_counted((int64_t)saved->side_refs, "more ref"),
					       worktree_ref_space(part))
				 : "";

	summary_of_trouble(part, saved);
	if (saved->first_tip)
		say("%s%s has moved to %.12s", whose(part), part->head_ref + strlen("refs/heads/"),
		    saved->first_tip);
	if (saved->ref)
		say("%s%s: %s%s%s", whose(part), saved->ref, count_changes(saved),
		    saved->switched ? "; the checkout is on that branch now" : "", others);
	else if (git_kind(part)->has_own_branch)
		say("no changes, so no branch was made%s", others);
	else if (saved->side_refs)
		say("%sno new commit%s", whose(part), others);
	if (saved->moved.count)
		say("%smoved by the rebase: %s", whose(part), summary_list(saved->moved));
	if (saved->ended)
		say("%sthe checkout is no longer in the middle of %s", whose(part), saved->ended);
	if (saved->goes_on)
		say("%sthe checkout is still in the middle of %s; see 'git status'", whose(part),
		    saved->goes_on);
	if (saved->stashed && git_kind(part)->shares_head)
		say("%s'git stash apply %s/stash/0' brings back what the task stashed", whose(part),
		    worktree_ref_space(part));
}

const char *summary_list(strings items)
{
	strings shown = { items.items,
			  items.count < ITEMS_SHOWN_MOST ? items.count : ITEMS_SHOWN_MOST };

	return pool_format("%.2000s%s", text_join(shown, ", "),
			   items.count > shown.count ? ", and more" : "");
}

static int add_flagged(const struct worktree *part, const char *from, const char *to,
		       strings *flagged, struct error *err)
{
	const char *base = from ? from : changes_empty_tree(&part->source);
	struct changes changes;

	if (!to || text_equal(to, base))
		return 0;
	TRY(changes_find(&part->source, (strings){ &base, 1 }, to, LISTING_MOST, part->flags,
			 &changes, err));
	strings_extend(flagged, changes.flagged.items);
	return 0;
}

void summary_of_flagged(const struct worktree *part, const struct saved_work *saved)
{
	strings flagged = { 0 };
	struct error err;
	bool failed = add_flagged(part, part->base, saved->commit, &flagged, &err) < 0 ||
		      add_flagged(part, part->base, saved->first_tip, &flagged, &err) < 0;

	FOR_EACH (change, saved->to_review)
		failed = failed || add_flagged(part, change->from, change->to, &flagged, &err) < 0;
	if (failed) {
		complain("%scannot tell whether flagged paths changed: %s", whose(part), err.text);
		return;
	}
	if (git_kind(part)->shares_head)
		strings_sort_unique(&flagged);
	if (flagged.count)
		say("%s%s to review: %s", whose(part),
		    text_counted((int64_t)flagged.count, "flagged path"), summary_list(flagged));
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
