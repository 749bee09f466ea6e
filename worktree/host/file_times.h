/*
 * A build tool tells by the files' times what is out of date. So --copy keeps the times of what it
 * brings, and the new checkout gets the times of the user's: a file has its twin's if it has that
 * one's content, and any other is newer than every copy.
 */
#pragma once

#include "worktree/worktree.h"

#include <time.h>

/* Before any task has had the worktree. `copies` are host paths, and `newest` their latest time. */
int file_times_align(const struct worktree *worktree, strings copies, struct timespec newest,
		     struct error *err);
/*
 * On a snapshot, the files keep their times, which are no earlier than `since`. These are the ones
 * that a copy may be older than all the same: the user's differ from the base, or are later.
 */
int file_times_list_outdated(const struct worktree *part, int64_t since, strings *paths,
			     struct error *err);
