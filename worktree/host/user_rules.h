/* On the host: the files that core.excludesFile and core.attributesFile name, or their defaults. */
#pragma once

#include "worktree/worktree.h"

/* What the copies are called, in a private git directory and in origin/. */
#define USER_IGNORE "user-ignore"
#define USER_ATTRIBUTES "user-attributes"

struct user_rules {
	const char *text;     /* NULL if there is no such file */
	const char *for_task; /* the same, or NULL if a task may not read it */
};

struct user_rules user_rules_to_ignore(const struct worktree *worktree);
struct user_rules user_rules_for_attributes(const struct worktree *worktree);
