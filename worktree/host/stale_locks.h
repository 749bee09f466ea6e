/* The lock files that a killed git leaves in a task's private git directory. */
#pragma once

/*
 * Removes them, its submodules' and further worktrees' too. No process of the task may be left.
 * The task wrote that directory, so no link is followed, and what resists is left for git to name.
 */
void stale_locks_clear(int task_folder);
