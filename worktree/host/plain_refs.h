/* Lists a repository's refs without git, where they are plain files (see plain_config.h). */
#pragma once

#include "worktree/host/repository.h"

/* A line "OBJECT NAME" for each branch, remote branch and tag, by name; or NULL to ask git. */
const char *plain_refs_list(const struct repository *repository, strings settings);
