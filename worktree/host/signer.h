/* Signing a merge. The programs that sign or check are all of the user's that it starts on the
 * host. */
#pragma once

#include "worktree/host/repository.h"

/* If it is set, git has started cordon in the place of the program that it names. */
#define SIGNER_VARIABLE "CORDON_SIGNER"

/*
 * git starts the signer in the checkout, where even `python3 -m NAME` in a script would run a file
 * that has just been merged. These options have it start `cordon` instead, whose signer_main()
 * leaves for / and becomes the signer. Returns a variable for that git.
 */
const char *signer_divert(const struct repository *source, strings settings, const char *cordon,
			  strings *options);
int signer_main(const char *const *words, struct error *err);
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
struct signing signer_settings(strings settings, const char *merge_options);
/* How many commits that `commit` has and `head` lacks have no signature. `head` may be NULL. */
int signer_count_unsigned(const struct repository *source, const char *head, const char *commit,
			  int64_t *count, struct error *err);
