/*
 * The paths of a workspace that something acts on without being asked: an agent, an editor, a
 * shell or git on the host, or a CI service once they are pushed.
 */
#pragma once

#include "common/json.h"

enum flag {
	FLAG_NONE,
	FLAG_CONFIGURATION, /* it names commands for the host to run */
	FLAG_GIT,	    /* it only chooses among what the user has set up */
	FLAG_CI,
};

/* How a policy changes the table. */
struct flag_rules {
	strings added; /* as configuration */
	strings lifted;
};

/*
 * `path` is a file or a link, relative to the workspace. It matches at any depth and in any letter
 * case, and also where it stands in the place of a folder on the way to a match; with a final
 * slash it does not.
 */
enum flag flag_of(const char *path, struct flag_rules rules);
bool flag_is_lifted(const char *path, struct flag_rules rules);
/* The folders beside a .git in which other tools keep the names of its objects. */
strings flag_git_stores(void);

/* For a walk, which cannot afford flag_of() for each name: by its first two letters. */
struct flag_sieve {
	bool passes[128][128];
};

void flag_sieve_make(struct flag_sieve *sieve, struct flag_rules rules);
/* False if a path that ends in `name` can be configuration only by its folder being so. */
bool flag_sieve_passes(const struct flag_sieve *sieve, const char *name);

/* For a task's journal, and back. */
json_t *flag_rules_fact(struct flag_rules rules);
struct flag_rules flag_rules_from_fact(const json_t *fact);
