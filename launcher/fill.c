#include "launcher/fill.h"

#include "core/cleanup.h"
#include "core/files.h"
#include "core/path.h"
#include "core/progress.h"
#include "core/say.h"
#include "core/text.h"
#include "launcher/errand.h"
#include "mounts/credentials.h"
#include "store/staged.h"
#include "store/view.h"
#include "worktree/carry.h"
#include "worktree/copies.h"
#include "worktree/private_dir.h"
#include "worktree/racy.h"
#include "worktree/submodules.h"

struct filling {
	const struct policy *policy;
	const struct state *state;
	strings withheld; /* host paths that no copy may bring in */
	size_t left_out;
};

int fill_survey(struct worktree *worktree, const struct policy *policy, struct error *err)
{
	strings missing = { 0 };

	if (policy->workspace.dirty && policy->from)
		return fail(err, "uncommitted changes belong to HEAD; drop --from, or give "
				 "--dirty=false");
	worktree->flags = policy->workspace.flags;
	worktree->lending = policy->workspace.all_objects ? LEND_SOURCE : LEND_VIEW;
	TRY(worktree_survey(worktree, policy->from, err));
	TRY(submodules_survey(worktree, policy->workspace.dirty, &missing, err));
	FOR_EACH (path, missing)
		say("the submodule %s stays empty, as .git/modules lacks its commit; run 'git "
		    "submodule "
		    "absorbgitdirs' and 'git submodule update'",
		    *path);
	return 0;
}

/* Returns 0 if the superproject's checkout has no folder for it, as a sparse one may not. */
static int link_submodule(const struct worktree *submodule, struct error *err)
{
	autoclose int folder =
		open_without_links(AT_FDCWD, worktree_checkout(submodule), O_PATH | O_DIRECTORY, 0);

	if (folder < 0)
		return 0;
	if (create_file(folder, ".git",
			pool_format("gitdir: " INNER_GIT "%s\n", submodule->module)) < 0)
		return fail_errno(err, "cannot set up the submodule %s", submodule->place + 1);
	return 1;
}

/* It is only for a note, so whatever keeps git from telling does not stop the task. */
static int count_left_out(struct filling *filling, const struct worktree *part, struct error *err)
{
	const struct policy *policy = filling->policy;
	struct dirt found;

	if (policy->workspace.dirty || policy->quiet || policy->from)
		return 0;
	if (carry_list(part, false, filling->withheld, &found, err) < 0)
		return err->status > STATUS_SIGNAL_BASE ? -1 : 0;
	filling->left_out += found.count;
	return 0;
}

static const char *start_folder(const struct worktree *part)
{
	const char *below = path_below(caller()->directory, part->source.top);

	return below && !repository_is_bare(&part->source) ? below : "";
}

static int fill_part(struct filling *filling, const struct worktree *part, struct error *err)
{
	struct errand errand = { part, .subfolder = start_folder(part),
				 .hidden = filling->policy->hidden };
	autodismiss struct helper helper = HELPER_NONE;
	struct dirt dirt = { 0 };

	STEP("worktree", private_dir_create(part, err));

	int has_folder = part->number ? link_submodule(part, err) : 1;

	STEP("worktree", has_folder);
	if (!has_folder)
		return 0;
	if (filling->policy->workspace.dirty)
		STEP("worktree", carry_list(part, true, filling->withheld, &dirt, err));
	STEP("objects", staged_lend_entries(filling->state, part, dirt.staged, err));
	errand.staged = dirt.staged;
	STEP("checkout", errand_begin(&errand, filling->state, -1, &helper, err));
	STEP("worktree", count_left_out(filling, part, err));
	STEP("checkout", errand_await_checkout(&helper, err));
	STEP("checkout", racy_stamp(part, err));
	STEP("checkout", carry_dirt(part, &dirt, filling->withheld, err));
	if (dirt.filtered.count)
		say("--dirty leaves out the files that need your git filter %s, such as %s",
		    text_join(part->snapshot.withheld_filters, " or "), dirt.filtered.items[0]);
	FOR_EACH (path, dirt.nested)
		say("%s%s%s is a repository of its own, and was left out; --copy brings its files",
		    part->place + (part->number > 0), part->number ? "/" : "", *path);
	return 0;
}

int fill_worktree(const struct worktree *worktree, const struct policy *policy,
		  const struct state *state, struct error *err)
{
	struct filling filling = { policy, state };
	strings unseen = credential_stores();

	STEP("objects", view_make(state, worktree, err));
	SHOW_PROGRESS("checking out");

	strings_extend(&unseen, policy->hidden.items);
	strings_extend(&unseen, policy->secrets.files.items);
	APPEND(unseen, state_whole(state));
	/* The workspace is deeper than a hidden folder around it, and so it wins. */
	FOR_EACH (path, unseen)
		if (!path_within(worktree->source.top, *path))
			APPEND(filling.withheld, *path);
	STEP("worktree", worktree_pin(worktree, err));
	FOR_EACH_PART (part, worktree)
		TRY(fill_part(&filling, part, err));
	progress_percent(-1);
	FOR_EACH (path, policy->workspace.copies)
		if (carry_path(worktree, *path, filling.withheld, err) < 0)
			return fail_within(err, "--copy '%s'", *path);
	TRY(copies_record(worktree, policy->workspace.copies, err));
	if (filling.left_out)
		say("%s left out; --dirty carries %s in",
		    pool_format("%s %s",
				text_counted((int64_t)filling.left_out, "uncommitted change"),
				filling.left_out == 1 ? "was" : "were"),
		    filling.left_out == 1 ? "it" : "them");
	return 0;
}
