/*
 * Confined: gives a task the source's refs, and finds what it has been rebased on. See
 * worktree/sync.h. The task may be running, so each ref moves under git's own locks, and only from
 * the value that was examined.
 */
#include "worktree/confined/jobs.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "worktree/confined/checkouts.h"
#include "worktree/confined/git.h"
#include "worktree/sync.h"

#include <stdlib.h>
#include <unistd.h>

#define OFFERED "refs/remotes/" SYNC_REMOTE "/"

struct syncing {
	strings given;	  /* sorted: origin/packed-refs */
	strings in_use;	  /* the branches that a checkout is on, or is rebasing */
	json_t *present;  /* the task's refs that are not dealt with yet; "" for a symbolic one */
	strings commands; /* for update-ref */
	strings report;
};

static struct checkout main_checkout(void)
{
	return (struct checkout){
		.folder = INNER_WORK, .git_dir = INNER_GIT, .common_dir = INNER_GIT, .is_main = true
	};
}

/* To move such a branch would make its files look like a change that undoes the source's. */
static int add_in_use(struct checkout *checkout, const struct worktree *worktree, strings *in_use,
		      struct error *err)
{
	TRY(checkout_enter(checkout, worktree, err));
	strings_extend(in_use, ARGUMENTS(checkout_branch(checkout)));
	FOR_EACH (file, text_words("rebase-merge/head-name rebase-apply/head-name"))
		strings_extend(
			in_use,
			list_from_file(path_join(checkout->git_dir, *file), KIB(8), '\n').items);
	return 0;
}

/* It leaves the main checkout entered. */
static int survey(struct syncing *sync, const struct worktree *worktree, struct error *err)
{
	struct checkout own = main_checkout();
	strings lines;

	FOR_EACH (name, names_in(AT_FDCWD, INNER_GIT "/worktrees"))
		add_in_use(&(struct checkout){ .git_dir = path_join(INNER_GIT "/worktrees", *name),
					       .common_dir = INNER_GIT },
			   worktree, &sync->in_use, IGNORED);
	TRY(add_in_use(&own, worktree, &sync->in_use, err));
	strings_sort_unique(&sync->in_use);
	TRY(confined_list(GIT("for-each-ref",
			      "--format=%(refname) %(if)%(symref)%(then)%(else)%(objectname)%(end)",
			      "refs/heads", "refs/remotes", "refs/tags"),
			  '\n', &lines, err));
	FOR_EACH (line, lines)
		json_object_set_new(sync->present, text_encode(first_word(*line)),
				    json_string(strchr(*line, ' ') ? strchr(*line, ' ') + 1 : ""));
	return 0;
}

/* Its value in the task, or NULL. */
static const char *take(struct syncing *sync, const char *name)
{
	const char *object = json_get_text(sync->present, text_encode(name));

	json_object_del(sync->present, text_encode(name));
	return object;
}

static void move(struct syncing *sync, const char *name, const char *from, const char *to)
{
	if (!same_name(from, to))
		APPEND(sync->commands, from ? pool_format("update %s %s %s", name, to, from)
					    : pool_format("create %s %s", name, to));
}

static void offer(struct syncing *sync, const char *branch, const char *commit)
{
	const char *name = pool_format(OFFERED "%s", branch);

	move(sync, name, take(sync, name), commit);
}

static bool is_given(const struct syncing *sync, const char *name, const char *object)
{
	return strings_contain(sync->given, pool_format("%s %s", object, name));
}

static void follow(struct syncing *sync, const char *name, const char *theirs)
{
	const char *ours = take(sync, name);
	const char *branch = text_after(name, "refs/heads/");
	bool is_tag = text_after(name, "refs/tags/");

	if (same_name(ours, theirs) || same_name(ours, ""))
		return;
	if (!strings_contain(sync->in_use, name) &&
	    (!ours || is_given(sync, name, ours) ||
	     (!is_tag && confined_is_ancestor(ours, theirs)))) {
		move(sync, name, ours, theirs);
	} else if (is_tag || (branch && !(ours && confined_is_ancestor(theirs, ours)))) {
		APPEND(sync->report,
		       pool_format("%s%s", branch ? REPORT_OFFERED : REPORT_KEPT, name));
		if (branch)
			offer(sync, branch, theirs);
	}
}

/* Of those that the source no longer has. */
static strings list_deletions(const struct syncing *sync, const char *own_branch)
{
	strings commands = { 0 };

	FOR_EACH_MEMBER (key, value, sync->present) {
		const char *name = text_decode(key);
		const char *object = json_string_value(value) ?: "";

		if (object[0] && !text_equal(name, own_branch) &&
		    !strings_contain(sync->in_use, name) &&
		    (text_after(name, OFFERED) || is_given(sync, name, object)))
			APPEND(commands, pool_format("delete %s %s", name, object));
	}
	return commands;
}

/* git takes all or none, so halving finds the few that it objects to, as a/b beside the task's a.
 */
static void apply(strings commands, const char *done, strings *report)
{
	size_t half = commands.count / 2;
	/* So that reflog.c takes none of these for the task's own. */
	struct program git =
		GIT("update-ref", "--no-deref", "-m", "fetch: from the host", "--stdin");
	bool is_done =
		!commands.count || confined_walk(git, commands, &(strings){ 0 }, IGNORED) == 0;

	if (!is_done && half) {
		apply((strings){ commands.items, half }, done, report);
		apply((strings){ commands.items + half, commands.count - half }, done, report);
		return;
	}
	FOR_EACH (command, commands) {
		const char *name = first_word(strchr(*command, ' ') + 1);

		if (!text_after(name, OFFERED))
			APPEND(*report, pool_format("%s%s", is_done ? done : REPORT_KEPT, name));
	}
}

/* Or git would look for the parents of a commit that the source has fetched without them. */
static int follow_shallow(struct error *err)
{
	strings own = strings_sorted(list_from_file(INNER_GIT "/shallow", MIB(64), '\n'));
	strings more = list_without(list_from_file(INNER_ORIGIN "/shallow", MIB(64), '\n'), own);

	if (more.count &&
	    replace_file(AT_FDCWD, INNER_GIT "/shallow",
			 pool_format("%s\n", text_join(CONCAT(own.items, more.items), "\n"))) < 0)
		return fail_errno(err, "cannot write the list of shallow commits");
	return 0;
}

static bool take_theirs(const struct git_order *order)
{
	struct program script = { .arguments = sync_take_command(order->worktree->previous,
								 order->theirs),
				  .directory = INNER_WORK,
				  .search_path = getenv("PATH"),
				  .is_confined = true };

	/* The copy is only for the check of its paths. */
	return confined_copy_index(INNER_GIT "/index", confined_index()) == 0 &&
	       confined_list_index(&(strings){ 0 }, IGNORED) == 0 &&
	       confined_export(ARGUMENTS("GIT_INDEX_FILE=" INNER_GIT "/index",
					 "GIT_CONFIG_PARAMETERS='" JOB_FILTERS "'"),
			       IGNORED) == 0 &&
	       program_run(script, NULL, IGNORED) == 0;
}

static int print(strings lines, struct error *err)
{
	const char *text = text_join(lines, "\n");

	return write_all(STDOUT_FILENO, text, strlen(text)) < 0
		       ? fail_errno(err, "cannot write the report")
		       : 0;
}

int confined_sync(const struct git_order *order, struct error *err)
{
	const struct worktree *worktree = order->worktree;
	json_auto_t *present = json_object();
	struct syncing sync = {
		.given =
			strings_sorted(list_from_file(INNER_ORIGIN "/packed-refs", MIB(512), '\n')),
		.present = present,
	};

	/* The stand-in has links to these. */
	make_folders(INNER_GIT "/refs", 0755);
	make_folders(INNER_GIT "/logs", 0755);
	TRY(follow_shallow(err));
	TRY(survey(&sync, worktree, err));
	FOR_EACH (line, order->refs)
		if (strchr(*line, ' '))
			follow(&sync, strchr(*line, ' ') + 1, first_word(*line));
	if (order->theirs)
		offer(&sync, worktree->branch, order->theirs);
	apply(list_deletions(&sync, pool_format("refs/heads/%s", worktree->branch)), REPORT_DELETED,
	      &sync.report);
	apply(sync.commands, REPORT_MOVED, &sync.report);
	TRY(confined_check_room(err));
	if (order->theirs && (confined_is_ancestor(order->theirs, "HEAD") ||
			      (!order->without_files && worktree->previous && take_theirs(order))))
		APPEND(sync.report, REPORT_TAKEN);
	return print(sync.report, err);
}

int confined_find_base(const struct git_order *order, struct error *err)
{
	struct checkout own = main_checkout();
	strings tips;

	TRY(checkout_enter(&own, order->worktree, err));
	TRY(confined_walk(OFFLINE_GIT("rev-list", "--no-walk", "--ignore-missing", "--stdin"),
			  order->refs, &tips, err));

	strings words = CONCAT(ARGUMENTS("merge-base", "--all", "HEAD"), tips.items);

	return print(confined_items(offline_git(words.items, NULL), '\n'), err);
}
