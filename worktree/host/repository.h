/*
 * The source repository, and git on the host. That git runs as the repository's owner, with hooks
 * off, and is only ever pointed at the source: never at anything that a task could write.
 */
#pragma once

#include "worktree/host/answers.h"

#include <stdint.h>

struct repository {
	const char *top;	/* the checkout; for a bare repository, its git directory */
	const char *git_dir;	/* of this checkout */
	const char *common_dir; /* with the objects and refs; differs in a linked worktree */
	const char *object_format;
	struct owner owner;
	int64_t inode;		  /* of common_dir, to know it again */
	const char *superproject; /* for a submodule, the top of the outermost checkout */
	const char *quarantine;	  /* if set, its git reads the objects there too */
	bool syncs; /* its git syncs a ref or an index before it renames it into place */
};

/* The repository that the current folder is in. */
int repository_find(struct repository *repository, struct error *err);
/* Completes one whose folders are known. It fails unless the caller is their owner, or root. */
int repository_adopt(struct repository *repository, struct error *err);
/* From now on this process runs no program from its checkouts. repository_git() implies it. */
void repository_distrust(const struct repository *repository);
/* git for the repository, ready for program_run(). `extra_variables` may be NULL. */
struct program repository_git(const struct repository *repository, const char *const *arguments,
			      const char *const *extra_variables);
#define HOST_GIT(repository, ...) repository_git(repository, ARGUMENTS(__VA_ARGS__), NULL)
/* The same, for a caller that has just read the repository's settings. */
struct program repository_git_knowing(const struct repository *repository, strings settings,
				      const char *const *arguments,
				      const char *const *extra_variables);
/* The same, for a command that changes no ref, index or file, and so has no hook. */
struct program repository_git_reading(const struct repository *repository,
				      const char *const *arguments);
/* For such a git that has to find a program of the user's, as the one that signs a commit. */
void repository_lend_path(struct program *git);
/* Takes the variables that begin with `prefix` from such a git, and gives it others. */
void git_change_variables(struct program *git, const char *prefix, const char *const *instead);
/* Runs such a git and appends what it lists. Status 1 with no complaint is an empty list. */
int repository_list(struct program git, char separator, strings *items, struct error *err);
/* That list, which is empty if git failed. */
strings repository_items(struct program git, char separator);
/* repository_list() for the lines of a plain command. */
int repository_lines(const struct repository *repository, const char *const *arguments,
		     strings *lines, struct error *err);
/* What a command prints, trimmed; NULL if it fails. */
const char *repository_ask(const struct repository *repository, const char *const *arguments);
/*
 * The commit that `revision` names. For NULL it is HEAD, or NULL again if there is no commit yet.
 */
int repository_resolve(const struct repository *repository, const char *revision,
		       const char **commit, struct error *err);
/*
 * Its effective settings, each as "KEY\nVALUE", as far as config_reduce() keeps them. `global`,
 * unless it is NULL, gets those that are not its own. The answer is remembered: see answers.h.
 */
int repository_settings(const struct repository *repository, strings *settings, strings *global,
			struct error *err);
/* All of them, credentials included. Git is asked each time. */
int repository_all_settings(const struct repository *repository, strings *settings,
			    struct error *err);
/* The last value of `key` among such settings, or NULL. */
const char *settings_value(strings settings, const char *key);
/* The same as a boolean, in any spelling that git takes. */
bool settings_flag(strings settings, const char *key);
const char *settings_object_format(strings settings);
const char *setting_key(const char *setting);
/* A line "OBJECT NAME" for each branch, remote branch and tag, as in packed-refs. */
int repository_refs(const struct repository *repository, const char **refs, struct error *err);
/* The ref that `name`, such as HEAD, points to; NULL if it is not symbolic. */
int repository_symbolic_ref(const struct repository *repository, const char *name,
			    const char **target, struct error *err);
/* The branch that HEAD names, in full; NULL if it is detached. */
int repository_branch(const struct repository *repository, const char **ref, struct error *err);
/* For a query whose answer depends on where the ref `name` points. */
void query_watch_ref(struct query *query, const struct repository *repository, const char *name);
/* Its checkout; the main one if that is a linked worktree; and its superproject's. */
strings repository_tops(const struct repository *repository);

/* A file of the repository, read with its owner's rights; NULL if it has none. */
const char *repository_file(const struct repository *repository, const char *folder,
			    const char *name);
/* open_without_links() and read_file(), with no more rights than `owner` has. */
int open_as(struct owner owner, int folder, const char *path, int flags);
const char *read_file_as(struct owner owner, const char *path, size_t most, size_t *size);
/* What ~ is to its git. */
const char *repository_home(const struct repository *repository);
bool repository_is_bare(const struct repository *repository);
bool repository_is_object_name(const struct repository *repository, const char *text);
