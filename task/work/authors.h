/*
 * In place: what a task's journal has on who made a protected path, besides the survey at its
 * start. The watcher of covers writes this, as it outlives a supervisor that is killed.
 */
#pragma once

#include "task/record.h"
#include "worktree/in_place/protection.h"

/* The identities of the files that the user has saved, and the task cannot have touched. */
void authors_note_saves(struct task *task, strings saved);
/* No process of the task is left. */
void authors_note_end(struct task *task);
/* Of its guarded folders. Number 0 is the workspace, and counts even if it is not in place. */
size_t authors_count(const struct task *task);
/* That one's protection as a new fact, with all that has been learned since; NULL if it has none.
 */
json_t *authors_protection(const struct task *task, size_t number);
