/* Git on the host where it writes a task's files into a checkout. */
#pragma once

#include "worktree/host/repository.h"

/*
 * As repository_git(), in the source's checkout, and with every filter and merge driver off: a
 * task can select one by an attribute or a file's name, or rewrite the script that it runs.
 */
int git_without_drivers(const struct repository *source, const char *const *arguments,
			struct program *git, struct error *err);
/* The same, for a caller that has just read the source's settings. */
struct program git_knowing_drivers(const struct repository *source, strings settings,
				   const char *const *arguments);
/*
 * The source's filters whose files must not be committed unfiltered: all that clean or are
 * required, but LFS. They are withheld from a task, but for those that filters_lend() picks.
 */
strings drivers_withheld(strings settings, bool has_lfs);
/* The setting `name` of a section such as "filter.lfs"; NULL if it is unset or empty. */
const char *driver_command(strings settings, const char *section, const char *name);
bool driver_is_required(strings settings, const char *filter);

/* Not a pathspec, which cannot take a filter with "." or "=" in its name. */
#define DRIVERS_QUESTION ARGUMENTS("check-attr", "-z", "--stdin", "filter")

/* Keeps the `paths` that have one of `filters`, sorted. `git` is to run DRIVERS_QUESTION. */
int drivers_select(struct program git, strings filters, strings *paths, struct error *err);
/* The same, as the source's checkout has it. `settings` are the source's. */
int drivers_select_on_host(const struct repository *source, strings settings, strings filters,
			   strings *paths, struct error *err);
