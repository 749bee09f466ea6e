/* Listing the store and making room in it. An image that is in use is never removed. */
#pragma once

#include "store/images/store.h"

struct stored_image {
	const char *digest;
	const char *platform; /* this and `pulled` are "" if its record is damaged */
	const char *pulled;
	int64_t bytes;
	LIST(struct image_name) names;
};

typedef LIST(struct stored_image) stored_images;

int images_list(const struct state *state, stored_images *images, struct error *err);
/* By a name that still leads to it. */
bool image_is_named(const struct stored_image *image);
bool image_is_in_use(const struct state *state, const char *digest);
/*
 * `word` is a reference, or the start of a digest. A name goes, and with the last one its image;
 * a digest takes the image and all its names.
 */
int image_remove(const struct state *state, const char *word, struct error *err);
/* Removes leftovers and the images that nothing names, or with `all` every one. */
int images_prune(const struct state *state, bool all, stored_images *removed, struct error *err);
/* Keeps it from being removed for as long as that folder of a task is there. */
int image_hold_for(int task_folder, const char *digest, struct error *err);
