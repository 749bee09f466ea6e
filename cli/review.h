/* What the commands that look at a task's work have in common. */
#pragma once

#include "cli/commands.h"
#include "task/work/leak_notes.h"
#include "task/work/look.h"
#include "worktree/host/changes.h"

struct review {
	struct repository source;
	const char *name;
	const char *ref;	 /* cordon/NAME, or where the work went instead */
	const char *commit;	 /* looked up once, so that what is examined is what is used */
	const char *head;	 /* of the source's checkout; NULL if it has no commit */
	struct flag_rules flags; /* as the task's policy had them */
	strings bases;
	struct changes changes;
	struct leak_notes leaks;
	bool is_running; /* so `commit` is that of `look`, and on no ref */
	struct look look;
};

#define autoclosereview __attribute__((cleanup(review_close)))

/*
 * Finds the saved work of a task, and moves to its source. The changes are the task's own, or with
 * `to_merge` all that a merge would bring. Without that, a running task gives its work as it
 * stands.
 */
int review_open(const char *name, bool to_merge, struct review *review, struct error *err);
/* Needed only without `to_merge`. */
void review_close(struct review *review);
void review_name_flagged(const struct review *review);
void review_name_leaks(const struct review *review);
