/* The folders of objects that a task borrows from a repository. */
#pragma once

#include "worktree/worktree.h"

/* Its object folder and the whole chain of its alternates. */
strings repository_stores(const struct repository *repository);
/* The task's own folder of what was reachable at its launch. store/objects/view.h fills it. */
const char *stores_view(const struct worktree *part);
/* That, or the source's, or both, as its `lending` says. */
strings stores_lent(const struct worktree *part);
