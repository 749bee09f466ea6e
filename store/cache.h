/* What can be kept from task to task, by name: package caches, and the state of agents. */
#pragma once

#include "base/pool.h"

#include <stdbool.h>

struct cache {
	const char *name;
	/* Below the home. A folder ends with a slash; anything else is a file. */
	const char *parts[5];
	const char *variables[3]; /* NAME=VALUE, where a value may start with "~/" */
	bool is_state;		  /* what it holds cannot be fetched again */
	bool is_custom;		  /* the user named its folder */
};

/* NULL if cordon knows no cache of that name. */
const struct cache *cache_known(const char *name);
/* Of the known ones that are no agent's state. */
strings cache_names(void);
/* Reads NAME, or NAME:~/DIR for one of the user's own. */
int cache_parse(const char *text, struct cache *cache, struct error *err);
/* The form that cache_parse() reads. */
const char *cache_text(const struct cache *cache);
/* Whether a part of one is, or lies in, a part of the other. */
bool caches_overlap(const struct cache *left, const struct cache *right);
