/* What git says of a repository's refs, remembered while their files are unchanged (answers.h). */
#pragma once

#include "worktree/host/answers.h"
#include "worktree/host/repository.h"

/* For a query whose answer depends on where the ref `name` points. */
void query_watch_ref(struct query *query, const struct repository *repository, const char *name);
