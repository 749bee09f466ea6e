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

/* For a run's first note. `before` is what the journal had until then, or NULL. */
json_t *leak_notes_begin(json_t *before, sought_list sought);
/* Adds "leaks" to `facts`, which say where the work was saved, and returns them. */
json_t *leak_notes_add(const struct task *task, sought_list sought, json_t *facts);

struct leak_notes {
	const char *run_id; /* of the task's last run; NULL if its folder is gone */
	strings sentences;
};

struct leak_notes leak_notes_recall(const struct task *task);
/*
 * Completes them from the audit log, for the work that was saved on `ref` of `source`. That is at
 * `commit` now, and may build on other tasks' work that `head`, which may be NULL, lacks too.
 */
int leak_notes_look_up(const struct repository *source, const char *ref, const char *commit,
		       const char *head, struct leak_notes *notes, struct error *err);
