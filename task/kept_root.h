/* A container's changes to its image, from one run to the next. They are hostile. */
#pragma once

#include "launcher/identity.h"

/* Before they are mounted again. `changes` is image_root_changes(), and need not exist. */
int kept_root_reopen(const char *changes, const struct identity *task, struct error *err);
