/*
 * Confined: packs objects, and puts the pack through the checks that the host will. The host trusts
 * none of this. It only lets the job find the part of the work that would cost it all the rest.
 */
#pragma once

#include "worktree/confined/unfiltered.h"

struct trial {
	const struct worktree *worktree;
	int pack;
	strings known;	   /* what the source has, with all that it reaches */
	bool borrows;	   /* whatever the task was lent is left out of the pack */
	int64_t deadline;  /* for sifting */
	size_t tries_left; /* the same */
	struct error why;  /* of the last failure */
	struct unfiltered unfiltered;
	bool is_searched; /* all the work at once; if that fails, each try searches its own part */
};

/* Finds out which of the source's commits are known here. */
int trial_begin(struct trial *trial, struct error *err);
/* Replaces the pack by one of all that `tips` need, unless that has an unfiltered file. */
int trial_pack(struct trial *trial, strings tips, struct error *err);
/* The same, and checks it. */
bool trial_passes(struct trial *trial, strings tips);
/* Whether there is time for one more try, which this counts. */
bool trial_may_go_on(struct trial *trial);
/* git rev-list with those options, of `tips` less what the source has, as far as it was fetched. */
int trial_list(const struct trial *trial, const char *const *options, strings tips, strings *lines,
	       struct error *err);
/* Whether `object` and its history are all either fetched or the source's. */
bool trial_is_fetched(const struct trial *trial, const char *object);
