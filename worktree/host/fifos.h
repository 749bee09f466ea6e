/* git waits for ever on a FIFO that a task left in place of a file it reads, such as .gitignore. */
#pragma once

/*
 * Wakes whoever waits on a FIFO in the worktree, private git directory or home of the task in
 * `folder`, and deletes it: it holds nothing, and git could not save it. Only once the task has
 * ended.
 */
void fifos_clear(const char *folder);
