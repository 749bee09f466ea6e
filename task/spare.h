/*
 * A spare copy of what it takes to save a task's work, for when the journal has lost that.
 *
 * A launch cannot afford an fsync, so after a power cut a new journal is empty while the task's
 * folder and its pin exist. The copy is therefore the text of symlinks (spare.0, spare.1, ...):
 * a journaling file system commits those with the directory, before anything made after them.
 * Like the journal it is a row of objects, each of which begins a new symlink.
 */
#pragma once

#include "common/json.h"

/* Replaces the copy in a task's folder. A file system that has no symlinks goes without. */
void task_spare_write(int folder, const json_t *facts);
/* Appends to the copy, if there is one. */
void task_spare_add(int folder, const json_t *facts);
/* Its whole objects in one; NULL if there is none. */
json_t *task_spare_read(int folder);
void task_spare_remove(int folder);
