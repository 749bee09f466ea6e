/*
 * The image store, in the state folder:
 *
 *   images/sha256/DIGITS/   root/ and image.json; it comes and goes by one rename
 *   images/names/KEY        the digest that a name stands for on one platform
 *   images/drafts/          what is being made or removed
 *
 * Whoever uses an image holds a shared lock on its folder, and removing it takes the exclusive one.
 * A name whose image is gone means nothing. Paths here are relative to the state folder.
 */
#pragma once

#include "common/state.h"

#define STORE "images"
#define STORE_IMAGES STORE "/sha256"
#define STORE_NAMES STORE "/names"
#define STORE_DRAFTS STORE "/drafts"
#define IMAGE_ROOT "root"
#define IMAGE_RECORD "image.json"

struct image_name {
	const char *key;
	const char *name;
	const char *platform; /* the one that was asked for */
	const char *digest;
	const char *stamp; /* of the reference, when it was read */
};

const char *store_key(const char *name, const char *platform);
const char *store_image_path(const char *digest);
/* These two return false and NULL for what is missing, damaged or of another format. */
bool store_read_name(const struct state *state, const char *key, struct image_name *name);
json_t *store_read_record(int image_folder);
/*
 * Opens a folder and takes a flock() on it. Returns -1 and sets errno: ENOENT also if the folder
 * was moved away meanwhile.
 */
int store_lock(const struct state *state, const char *path, int operation);

/* Both write in the folder `draft` first, and have reached the disk when they return. */
int store_add_name(const struct state *state, const char *draft, const struct image_name *name,
		   struct error *err);
/* `draft` holds the root, and becomes the image. Returns the shared lock. */
int store_add_image(const struct state *state, const char *draft, const char *digest,
		    json_t *record, struct error *err);
/* Gives the image that `lock` holds those fields of `record` that it lacks. */
int store_complete_record(const struct state *state, const char *draft, int lock, json_t *record,
			  struct error *err);

/*
 * Where a pull works. Each name has one folder, whose lock makes pulls of that name take turns.
 * A folder whose lock is free was left by a process that died, and anyone may remove it.
 */
struct draft {
	const struct state *state;
	const char *turn; /* the locked folder */
	int lock;
	const char *path; /* a new folder within it; like `turn`, relative to the state folder */
};

/* Makes the store if need be, and waits for its turn. */
int draft_begin(const struct state *state, const char *key, struct draft *draft, struct error *err);
void draft_end(struct draft *draft);
/* Removes what was left behind. */
int drafts_sweep(const struct state *state, struct error *err);
