/* Signing a merge. The programs that sign or check are all of the user's that it starts on the
 * host. */
#pragma once

#include "worktree/repository.h"

/*
 * Adds options for git that put out of action each of them that a task could have written. Returns
 * why, for the message if git then fails, or NULL if there is none.
 */
const char *signer_guard(const struct repository *source, strings settings, strings *options);

struct signing {
	bool is_wanted;	   /* by commit.gpgSign, or by the branch's merge options */
	bool only_forward; /* merge.ff or those options forbid a merge commit */
};

/* `merge_options` is the value of branch.NAME.mergeOptions. */
struct signing signer_wishes(strings settings, const char *merge_options);
/* How many commits that `commit` has and `head` lacks have no signature. `head` may be NULL. */
int signer_count_unsigned(const struct repository *source, const char *head, const char *commit,
			  int64_t *count, struct error *err);
