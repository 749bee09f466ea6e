/*
 * pnpm and uv fill a project with hard links to a store in the home, so a write in the project
 * would change the store, and every other project that uses it. No mount can prevent that. So
 * before a task starts, each file that it could write and that also has a name beyond its reach is
 * replaced by a copy. The names within its reach stay linked to each other.
 */
#pragma once

#include "common/state.h"
#include "worktree/host/tree_search.h"

enum { LINK_SAMPLES_MOST = 8 };

/* `search` has been over all that the task can write. */
int hard_links_break(struct tree_search *search, const struct state *state, struct error *err);

/* For the probe: a file that is to be replaced, as it was found. */
struct link_sample {
	const char *path;
	struct stat about;
};

typedef LIST(struct link_sample) link_samples;

link_samples hard_links_sample(struct tree_search *search);
/* One that has been replaced, linked or unlinked since; or NULL. */
const char *hard_links_find_changed(link_samples samples);
