/* git, as the confined processes run it. */
#pragma once

#include "common/program.h"
#include "worktree/lists.h"

/* With no configuration but the git directory's own. */
struct program confined_git(const char *const *arguments);
#define GIT(...) confined_git(ARGUMENTS(__VA_ARGS__))
/* For history that may be incomplete: it fetches nothing. It has more `variables`, or NULL. */
struct program offline_git(const char *const *arguments, const char *const *variables);
#define OFFLINE_GIT(...) offline_git(ARGUMENTS(__VA_ARGS__), NULL)

/* program_run(), with an eye on the disk for confined_check_room(). */
int confined_execute(struct program git, struct program_result *result, struct error *err);
/* The same, with its output trimmed. `output` may be NULL. */
int confined_run(struct program git, const char **output, struct error *err);
/* The same, as a list that git separated with `separator`. */
int confined_list(struct program git, char separator, strings *items, struct error *err);
/* That list, which is empty if git failed. */
strings confined_items(struct program git, char separator);
/* The first line of the output, or NULL if git failed or said nothing. */
const char *confined_ask(struct program git);
/* Gives it `items` as input, each ended by a NUL. With none, it is not run. */
int confined_feed(struct program git, strings items, struct error *err);
/*
 * The entries of an index that a task wrote, as by ls-files --stage -v. It fails if a path leads
 * out of the checkout: git would not mind, and would hand that file of the host's to git-lfs to
 * store.
 */
int confined_list_index(strings *entries, struct error *err);
/* The same in two halves. Between them, no git may write the index or look at the files. */
int confined_begin_index(struct running *listing, struct error *err);
int confined_finish_index(struct running listing, strings *entries, struct error *err);
/* Enters each "MODE OBJECT\tPATH" in the index. */
int confined_stage(strings entries, struct error *err);
/* Gives it the lines of `input`, and lists the lines of its output. */
int confined_walk(struct program git, strings input, strings *lines, struct error *err);
/* The object of that type that `name` leads to, or NULL. `name` may be NULL too. */
const char *confined_object(const char *name, const char *type);
/* What `commit` has at `path`, or NULL. `commit` may be NULL too. */
const char *confined_entry(const char *commit, const char *path);
bool confined_is_ancestor(const char *commit, const char *descendant);
/* The paths that differ between two trees or commits. `from` may be NULL for nothing. */
int confined_changes(const char *from, const char *to, strings *paths, struct error *err);

/* One path of git diff-tree. */
struct change {
	const char *commit; /* with --stdin */
	const char *path;
	const char *before; /* as "MODE OBJECT\tPATH"; all zeros for a new file */
	const char *after;
	const char *object; /* afterwards */
	bool is_regular;    /* afterwards */
};

typedef LIST(struct change) change_list;

/* `git` is a diff-tree with -z that looks for no renames. */
int confined_diff(struct program git, change_list *changes, struct error *err);

/* Sets each "NAME=VALUE" for every git from now on. */
int confined_export(const char *const *variables, struct error *err);
/* For GIT_ALTERNATE_OBJECT_DIRECTORIES: what the task was lent, and `further` unless NULL. */
const char *confined_alternates(const struct worktree *worktree, const char *further);
/* For the commits that git makes from now on, in seconds. */
int confined_set_date(int64_t date, struct error *err);
/* The folder that git works in, and the index that it uses. */
const char *confined_folder(void);
const char *confined_index(void);
/* With its time, by which git tells the entries that it has to check again. */
int confined_copy_index(const char *from, const char *to);

/* git leaves an unfinished object behind whenever the disk fills up. */
void confined_clear_unfinished(void);
/*
 * Fails if the disk was full when some git failed. A step that may fail for the task's own fault
 * must not pass over a full disk in the same way.
 */
int confined_check_room(struct error *err);
