/*
 * Sorts all that is in a task's folder by its fate (common/fate.h). Nothing else decides what may
 * be deleted, and what is not recognised here is unsaved.
 *
 * Git on the host never looks at a task's files. So the workspace and the git directory are sorted
 * by the findings of the confined job that saved them, and all else by its name.
 */
#pragma once

#include "common/fate.h"
#include "task/record.h"

struct inventory {
	strings output; /* for people too; a folder ends with a slash */
	int64_t output_files;
	int64_t output_bytes;
	bool has_tracked_output; /* so it cannot be checked out again */
	unsaved_paths unsaved;
	bool has_failed; /* saving some of those was tried and failed */
};

/* It follows no link, and trusts `findings` (task/work/fates.h) with nothing outside the folder. */
struct inventory inventory_take(const struct task *task, const json_t *findings);
/* Whether a file that counts as saved has changed since that time. */
bool inventory_is_outdated(const struct task *task, const json_t *findings, struct timespec since);
/* Deletes what is rebuildable, and with `saved_too` the copy of what came home. */
int inventory_sweep(const struct task *task, const json_t *findings, bool saved_too,
		    struct error *err);

/* Shows each entry that inventory_sweep() would decide on, and changes nothing. */
typedef void inventory_visitor(int folder, const char *name, enum fate fate, void *context);
void inventory_visit(const struct task *task, const json_t *findings, inventory_visitor *visitor,
		     void *context);

/* Sets its `work`, `error`, `output`, `unsaved` and `failed`. */
void inventory_note(const struct inventory *inventory, struct task_record *note);
/* For one with some output: "2 files, 1.5 MiB: dist/, ~/results.csv". */
const char *inventory_name_output(const struct inventory *inventory);
/* For one with something unsaved: the paths, each with its cause. */
const char *inventory_name_unsaved(const struct inventory *inventory);
