/* Confined: tells what git, git-lfs and cordon keep in a git directory from what a task put there.
 */
#pragma once

#include "worktree/confined/left.h"

/*
 * For a git directory whose refs and index are saved. `apart` is sorted, and has the git
 * directories within it that get findings of their own.
 */
void git_dir_sort(const char *git_dir, strings apart, left_list *left);
