/*
 * Which of the user's filters run inside. A lent filter's commands come from the user's settings,
 * and run only behind walls. Any other is withheld, and its files are held back.
 */
#pragma once

#include "worktree/host/filter_command.h"

struct worktree;

/* In origin/, if any is lent: the settings by which cordon's own confined git runs them. */
#define LENT_FILTERS "cordon/filters.config"
#define JOB_FILTERS "include.path=" INNER_ORIGIN "/" LENT_FILTERS
/* While this variable is set, they clean nothing. */
#define ONLY_SMUDGE "CORDON_ONLY_SMUDGE"
/* Beside it: the paths that the policy hid, encoded, one a line. */
#define HIDDEN_FROM_FILTERS "cordon/hidden"

struct lent_filter {
	const char *name;
	/* Each may be NULL. */
	const char *clean;
	const char *smudge;
	const char *process;
	enum filter_trust trust;
	bool is_required;
	strings scripts; /* the files of the checkout that it runs, relative to that */
};

typedef LIST(struct lent_filter) lent_filters;

/* Moves those that can be lent from the snapshot's `withheld_filters` to its `lent_filters`. */
void filters_lend(struct worktree *part);
/* The names of both kinds, sorted. */
strings filters_all(const struct worktree *part);
/* Settings, each as "KEY\nVALUE", that run the lent ones for the task's git or for a git job. */
strings filters_for_task(const struct worktree *part);
strings filters_for_job(const struct worktree *part);
/* Whether a git job for `part` runs filters, and so may see no more than the task: not `hidden`. */
bool filters_run_in_job(const struct worktree *part, strings *hidden);
