/*
 * What is remembered of the search for secrets in a task's work. The journal has "sought", the
 * names of the secrets that any run of the task was given, and "leaks", a sentence for each find
 * and for each secret that could not be searched for. "leaks" is in the audit log's work record
 * too, which outlives the task's folder.
 */
#pragma once

#include "task/record.h"
#include "worktree/host/leaks.h"
#include "worktree/host/repository.h"

/* For a run's first note, which carries on what the task's record has until then. */
void leak_notes_begin(const struct task *task, sought_list sought, struct task_record *note);
/* Adds `leaks` to a note that says where the work was saved. */
void leak_notes_add(const struct task *task, sought_list sought, struct task_record *note);

struct leak_notes {
	const char *run_id; /* of the task's last run; NULL if its folder is gone */
	strings sentences;
};

/*
 * Completes them from the audit log, for the work that was saved on `ref` of `source`. That is at
 * `commit` now, and may build on other tasks' work that `head`, which may be NULL, lacks too.
 */
int leak_notes_look_up(const struct repository *source, const char *ref, const char *commit,
		       const char *head, struct leak_notes *notes, struct error *err);
