/*
 * The work on a worktree that is done inside a sandbox of its own, with no network: the worktree
 * is at INNER_WORK, and what git finds there can harm nothing else. A submodule has an errand of
 * its own, in which it appears at the same paths.
 */
#pragma once

#include "worktree/worktree.h"

/* Where the job that packs has the task's home. It is never that job's HOME. */
#define INNER_HOME INNER_RUNTIME "/task-home"

/* A submodule whose work is home already. */
struct saved_link {
	const char *path;
	const char *commit;
};

struct errand {
	const struct worktree *worktree;
	bool without_files; /* in place, or a submodule that is not checked out */

	const char *subfolder; /* set to check out: "" or "/a/b", made if the commit lacks it */
	strings hidden;	       /* host paths; git is not to take their covers for changes */
	bool revisits;	       /* the files are there, and the index is to learn their new times */
	strings carried;       /* then: those of them that stay only if their filter works */
	strings staged;	       /* as "MODE OBJECT\tPATH" */

	int64_t ended; /* the date of what is committed, so that packing again gives the same */
	LIST(struct saved_link) links;
	strings modules;  /* below INNER_GIT: the git directories of the submodules that are home */
	const char *home; /* where the task had its home; NULL if none was kept */
	bool previous_is_merged; /* so it stays in the history, or a second merge would conflict */
};

/*
 * Fills the checkout. git's account of its progress goes to standard output, or
 * on a revisit the carried paths that were taken out again, each ended by a NUL.
 */
int confined_check_out(const struct errand *errand, struct error *err);

/*
 * Commits what was left uncommitted, writes every new object to `pack`, and prints a manifest:
 *
 *	{"head": COMMIT or null, "refs": {NAME: OBJECT}, "commits": N, "files": N,
 *	 "leftovers": BOOL, "left": [FINDING], "vanished": [BYTES], "left_behind": TEXT or null}
 *
 * common/fate.h describes "left". "vanished" has the further worktrees that lay outside the task's
 * folder, such as in /tmp, so that only their HEAD and index could be saved.
 *
 * In place nothing is committed, and each of these is there that applies: "on", the branch that
 * HEAD names; "first_tip", where the first branch is if that is another; "began" and "staged", the
 * index as a tree then and now, and "began_1" to "staged_3" its conflicts; "unfinished", the merge
 * or the like that it is in the middle of; "named", a list of the objects in the state of that.
 */
int confined_pack(const struct errand *errand, int pack, struct error *err);
