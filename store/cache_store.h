/*
 * Caches in the state folder. caches/NAME-KEY is one cache of one repository. In it, the file
 * "repository" says which, and each "home_*" is a part that tasks have mounted: they can change
 * its mode and all that is in it, and nothing around it.
 *
 * Each cache has one byte of caches/lock. A supervisor holds it shared, and clearing needs it
 * alone.
 */
#pragma once

#include "common/state.h"

#define CACHES_FOLDER "caches"

struct stored_cache {
	const char *folder; /* NAME-KEY */
	const char *name;
	const char *repository;
	int64_t used; /* milliseconds since 1970 */
};

typedef LIST(struct stored_cache) stored_caches;

/* These two ask no file system. `part` is as in struct cache. */
struct stored_cache cache_store_locate(const char *name, const char *repository);
const char *cache_store_part(const struct state *state, const struct stored_cache *cache,
			     const char *part);

/* Makes what is missing of it, and keeps it from being cleared until this process ends. */
int cache_store_hold(const struct state *state, const struct stored_cache *cache,
		     const char *const *parts, struct error *err);
/* Makes a place to mount on at `path` in the part `root`, through no link. Sets errno. */
int cache_store_make_point(const char *root, const char *path, bool folder);

int cache_store_list(const struct state *state, stored_caches *caches, struct error *err);
/* On disk, as far as its folders can be read. */
int64_t cache_store_bytes(const struct state *state, const struct stored_cache *cache);
bool cache_store_is_in_use(const struct state *state, const struct stored_cache *cache);
/* Fails if a task is using it. */
int cache_store_clear(const struct state *state, const struct stored_cache *cache,
		      struct error *err);
/* Deletes what has been cleared, by this process or by one that was cut short. */
int cache_store_sweep(const struct state *state, struct error *err);
