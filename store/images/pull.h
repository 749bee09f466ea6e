/* Brings an image into the store. Whenever it fails or is killed, the store is as it was or whole.
 */
#pragma once

#include "common/state.h"
#include "store/images/platform.h"
#include "store/images/reference.h"

struct image_pull {
	struct reference reference;
	struct platform platform;
	const char *name; /* in the store */
	bool always;	  /* ask the registry, even if the store has the name */
	bool quiet;
};

/* An image, with its shared lock. */
struct held_image {
	const char *digest;
	int lock;
};

/* Whether the store has the name, from a source that has not changed since. It writes nothing. */
bool pull_find(const struct state *state, const struct image_pull *pull, struct held_image *held);
int pull_image(const struct state *state, const struct image_pull *pull, struct held_image *held,
	       struct error *err);
