/* Gives a new task its worktree: what to make it from, and then the making. */
#pragma once

#include "common/state.h"
#include "policy/policy.h"
#include "task/work/left_out.h"
#include "worktree/git_order.h"

/* What a checkout is to start with. Zeroed, that is nothing. */
struct checkout_start {
	enum found_files found;
	/* Of a snapshot. Its `folder` is the top layer. */
	const struct worktree *made_from;
	int64_t began;
	bool is_in_a_hurry; /* nobody is watching, so `left_out` is told at the end */
	bool has_output;    /* from before it was slimmed, which may be a build of other files */
	strings sought, leaks;
	struct underlay to_copy; /* where there can be no overlay */

	/* Of --copy, as host paths. */
	strings withheld;
	strings copies, ignored;
	strings in_layers; /* sorted: those that are there already, by `copy_layers` */
	strings copy_layers;
	struct timespec newest; /* among those */
};

void checkout_apply_policy(struct worktree *worktree, const struct policy *policy);
/* Reads the source and its submodules, and changes nothing. */
int checkout_survey(struct worktree *worktree, const struct policy *policy, const char *from,
		    struct error *err);
/* After that: finds what is to be copied, and what must not be. */
int checkout_list_copies(const struct worktree *worktree, const struct policy *policy,
			 const struct state *state, struct checkout_start *start,
			 struct error *err);
/* With `left_out`, it counts the uncommitted changes that it does not carry in. */
int checkout_worktree(const struct worktree *worktree, const struct policy *policy,
		      const struct checkout_start *start, struct left_out *left_out,
		      const struct state *state, struct error *err);
/* Notes that the index has been checked against the files. */
int checkout_stamp(const struct worktree *part, struct error *err);
/* For every run, in place and resumed too. `worktree` is NULL if the task has no git directory. */
int checkout_hooks(const struct worktree *worktree, const struct policy *policy,
		   const struct state *state, struct error *err);
/* Whether the task's own folder has that path, which is relative to the top of its checkout. */
bool checkout_has(const struct worktree *worktree, const char *path);
