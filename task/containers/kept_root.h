/* A container's changes to its image, from one run to the next. They are hostile. */
#pragma once

#include "launcher/identity.h"
#include "worktree/host/leaks.h"

/* Before they are mounted again. `changes` is image_root_changes(), and need not exist. */
int kept_root_reopen(const char *changes, const struct identity *task, struct error *err);
/*
 * Once the run is over: overwrites the secrets' values in the files that it has written since then,
 * by the calendar. To delete such a file could cost a database.
 */
void kept_root_blank_secrets(const char *changes, sought_list secrets, int64_t since);
