/* Which stored image a word means, by Docker's rules: a name first, and then the start of an id. */
#pragma once

#include "store/images/upkeep.h"

struct image_match {
	const struct stored_image *image; /* NULL if there is none */
	const char *name;		  /* by which it was found, or NULL */
};

/* Whether a word could mean an image that does not have it for a name. */
bool image_word_has_digest(const char *word);
/* An id is the image's digest or its configuration's. It fails if several start with the word. */
int images_find(stored_images images, const char *word, struct image_match *match,
		struct error *err);

/* A stored name in its parts. `tag` is NULL for a path, and for a name with a digest. */
struct name_parts {
	const char *repository;
	const char *tag;
	bool is_path;
};

struct name_parts image_name_split(const char *name);
