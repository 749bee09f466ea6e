/*
 * The findings of the job that saved a task's work (common/fate.h), as the host holds them: an
 * object with each path, in the form of text_encode(), as a key. They are stored in the task's
 * folder.
 */
#pragma once

#include "common/fate.h"
#include "task/record.h"

#include <time.h>

#define FATES_FILE "fates.json"

/* `why` may be NULL. An unsaved path stays so, whatever is said of it later. */
void fates_add(json_t *findings, const char *path, enum fate fate, const char *why, bool retry);
/* Takes a manifest's "left", which is hostile. */
void fates_add_all(json_t *findings, const json_t *left);
enum fate fates_of(const json_t *finding);
/* Those with that fate. */
strings fates_paths(const json_t *findings, enum fate fate);

/* They can be made again, so a failure to store them is none of the task's. */
void fates_store(const struct task *task, json_t *findings);
/* NULL if none are stored for the task's last run. `when` gets the time at which they were. */
json_t *fates_load(const struct task *task, struct timespec *when);
