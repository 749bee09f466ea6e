/*
 * A spare copy of the facts that a run of a task begins with, for when the journal has lost them.
 *
 * A launch cannot afford an fsync, so after a power cut a new journal is empty while the task's
 * folder and its pin exist. The copy is therefore the text of symlinks (spare.0, spare.1, ...):
 * a journaling file system commits those with the directory, before anything made after them.
 */
#pragma once

#include "common/json.h"

/* Replaces the copy in a task's folder. A file system that has no symlinks goes without. */
void task_spare_write(int folder, const json_t *facts);
/* NULL if there is no whole copy. */
json_t *task_spare_read(int folder);
void task_spare_remove(int folder);
