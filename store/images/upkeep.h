/* Listing the store and making room in it. An image that is in use is never removed. */
#pragma once

#include "store/images/image.h"
#include "store/images/store.h"

typedef LIST(struct image_name) image_names;

struct stored_image {
	const char *digest;
	const char *platform; /* this and `pulled` are "" if its record is damaged */
	const char *pulled;
	int64_t bytes;
	const char *config_digest; /* or "" */
	struct image settings;	   /* with no root */
	image_names names;
};

typedef LIST(struct stored_image) stored_images;

int images_list(const struct state *state, stored_images *images, struct error *err);
/* The path of an archive or a layout names an image only until that changes. */
bool image_name_is_live(const struct image_name *name);
/* By a name that still leads to it. */
bool image_is_named(const struct stored_image *image);
bool image_is_in_use(const struct state *state, const char *digest);
/* As `docker tag` does. */
int image_add_name(const struct state *state, const struct stored_image *image, const char *name,
		   struct error *err);
/* The image stays, even if that was its last name. */
int image_forget_name(const struct state *state, const struct image_name *name, struct error *err);
/*
 * `word` is a reference, or the start of a digest. A name goes, and with the last one its image;
 * a digest takes the image and all its names.
 */
int image_remove(const struct state *state, const char *word, struct error *err);
/* Removes leftovers and those of `images` that nothing names, or with `all` every one. */
int images_prune(const struct state *state, stored_images images, bool all, stored_images *removed,
		 struct error *err);
/* Keeps it from being removed for as long as that folder of a task is there. */
int image_hold_for(int task_folder, const char *digest, struct error *err);
/* A container that needs it to start again, or NULL. */
const char *container_on_image(const struct state *state, const char *digest);
