/*
 * The kinds of workspace: a new worktree, a resumed one, a fork, a set-up's, the user's own folder,
 * or none. A run chooses its kind once, from its options, and whoever comes to the task later does
 * so from its record. Both then call these operations. One that is NULL has nothing to do for that
 * kind.
 */
#pragma once

#include "policy/invocation.h"
#include "policy/policy.h"
#include "task/record.h"
#include "worktree/worktree.h"

struct run;

struct workspace_kind {
	/* For a launch, in this order. Only `find` and `survey` change nothing. */
	int (*find)(struct run *run, struct error *err);
	/* Finds or makes the snapshot that it lies on. */
	int (*choose_start)(struct run *run, struct error *err);
	/* Takes an earlier task, where other kinds make a new one. */
	int (*reopen)(struct run *run, struct error *err);
	int (*survey)(struct run *run, struct error *err);
	/* task_begin(), with what the record needs to find the workspace again. */
	int (*begin_journal)(struct run *run, struct task_record note, struct error *err);
	int (*make)(struct run *run, struct error *err);
	/* The rest of that, which the plan does not need. */
	int (*complete)(struct run *run, struct error *err);
	/* Undoes `reopen` if the command never started. The earlier work stays as it was. */
	int (*close_again)(struct run *run, struct error *err);

	/* Once the task's processes are gone, in place of all that follows. */
	int (*conclude)(struct run *run, struct error *err);
	/* Once the task's processes are gone, in this order. */
	void (*seek_secrets)(sought_list sought, const char *top, int64_t since);
	/* Moves aside what the host could run, and says so. It does that once. */
	int (*sweep)(struct task *task, struct error *err);
	/* Returns 1 with the task's private git directory, or 0 if it had none. */
	int (*recall)(const struct task *task, struct worktree *worktree, struct error *err);
	/* Completes the note of its work. If it returns false, an empty save is not logged. */
	bool (*settle)(const struct task *task, struct task_record *note);
	/* What stays of work that cannot be saved, and where in the task's folder. */
	const char *unsaved, *unsaved_folder;
};

extern const struct workspace_kind workspace_in_place, workspace_visited_in_place;

/* The operations of a new worktree that other kinds share. */
int workspace_find_source(struct run *run, struct error *err);
int workspace_assign(struct run *run, struct error *err);
int workspace_note(struct run *run, struct task_record note, struct error *err);
/* For what the record could not have before the worktree was made. */
int workspace_note_again(struct run *run, struct error *err);

const struct workspace_kind *workspace_kind_asked(const struct policy *policy,
						  const struct invocation *invocation);
const struct workspace_kind *workspace_kind_of(const struct task *task);

/* What `sweep` has left in the task's folder: relative to the workspace, or else absolute. */
strings workspace_aside(const struct task *task, bool prunes);
