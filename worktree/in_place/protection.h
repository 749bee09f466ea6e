/*
 * In place: the paths of the workspace that run on the host later. They are the configuration of
 * common/flagged.h, what the user's git settings name, and repositories. Those that are there when
 * a task starts are mounted read-only, and any other that is there at its end is moved aside.
 */
#pragma once

#include "common/flagged.h"
#include "common/state.h"

/* Their code runs on the host anyway, and their managers must be free to replace all of it. */
#define PACKAGE_FOLDERS "node_modules site-packages"

struct protection {
	const char *top;
	struct flag_rules rules;
	strings anchored; /* further paths, which count from the top alone */
	strings skipped;  /* host paths that the task does not see */
	int64_t since;	  /* when the task began, in milliseconds since 1970 */
	const char *top_identity;
	bool had_git;  /* at its top, where no task can replace it */
	strings paths; /* what was there then, relative to the top */
	strings known; /* those of them that are the user's, by their identities; sorted */
	int64_t until; /* when its last process was gone for certain; 0 if that is not known */
	/*
	 * Of --guarded-bind: the host paths that the task can write. There a repository that a task
	 * made is marked, and stays writable, and in its place for as long as it is inert
	 * (inert.h).
	 */
	strings mounted;
	strings repositories;	   /* the maker_identity() of each of the others; sorted */
	const struct state *state; /* for listings.h; can be NULL */
	/* For git_covers.h, relative to the top, whatever the rules lift. Not in the journal. */
	strings git_dirs;
	strings unsearched;   /* folders that a task could enter and the search could not */
	strings users_gits;   /* with `mounted`: the host paths of `repositories` */
	const char *unmarked; /* a task's repository that the walk has failed to mark */
};

/* Fills in `since` and what follows it. */
int protection_survey(struct protection *protection, struct error *err);
/* For the task's journal, and back. */
json_t *protection_fact(const struct protection *protection);
struct protection protection_from_fact(const json_t *fact);

struct protected
{
	int folder;
	const char *name;
	const char *path;	  /* relative to the top */
	bool leads_into_packages; /* it is a link, and that is all there is against it */
};

/* What tells the file `name` in `folder`, at the host's `path`, from any that comes in its place.
 */
const char *protected_identity(int folder, const char *name, const char *path);
/* Whether the task has the folder that the host's `path` is in. */
bool protection_can_be_made(const struct protection *protection, const char *path);
/* Whether it was born when the task was gone. */
bool protection_is_too_young(const struct protection *protection, int folder, const char *name);
/* Whether it is the user's: it is among the known, or was born when the task was gone. */
bool protection_knows(const struct protection *protection, int folder, const char *name,
		      const char *path);

/* Returns 1 if the entry is gone from its place, 0 if it is not, or -1. */
typedef int protected_visitor(void *context, const struct protected *entry, struct error *err);

/*
 * Visits each such path, but nothing below one. It follows no link. With `since` set, it passes
 * over what cannot have changed, and enters the folders that a task has shut. Without, it also
 * fills in `git_dirs` and `unsearched`.
 */
int protection_walk(struct protection *protection, protected_visitor *visit, void *context,
		    struct error *err);
/* Whether its walk would surely come to this path, relative to its top, and stop there. */
bool protection_watches(const struct protection *protection, const char *path);
/* Whether the path is within a folder of installed packages, which the walk leaves out. */
bool protection_passes_over(const char *path);
