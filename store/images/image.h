/*
 * The root that a reference names, from the store or into it. An image that is there already costs
 * a few system calls, whatever its size, and nothing is written. Everything that an image says of
 * itself is hostile text.
 */
#pragma once

#include "common/state.h"

enum pull { PULL_MISSING, PULL_ALWAYS, PULL_NEVER };

struct image_request {
	const char *reference;
	enum pull pull;
	const char *platform; /* NULL for this machine's */
	bool quiet;
	const char *name; /* what to call it in the store, or NULL for the reference */
};

struct image {
	const char *digest; /* "sha256:...", or "folder:PATH" */
	const char *root;   /* absolute, with every link resolved */
	bool is_folder;
	strings environment; /* each NAME=VALUE */
	strings entrypoint;
	strings command;
	const char *directory; /* absolute; this and the next two are NULL if unset */
	const char *user;
	const char *stop_signal;
	/* An image that the first release stored has none of these five until it is pulled again.
	 */
	const char *config_digest;
	const char *created;   /* RFC 3339, or NULL */
	strings volumes;       /* absolute and tidy */
	strings exposed_ports; /* as "80/tcp" */
	strings labels;	       /* each KEY=VALUE */
	int lock;	       /* the image cannot be removed while this is open; -1 for a folder */
};

/* The settings in an image.json, with no root and no lock. */
struct image image_from_record(const json_t *record);
/* With PULL_NEVER it writes nothing, and `err->code` is ENODATA if only a pull is lacking. */
int image_obtain(const struct state *state, struct image_request request, struct image *image,
		 struct error *err);
/*
 * Stores each image of an open archive under the names that it has there. `path` is NULL for a
 * stream. `loaded` gets those names, and the digest of an image with none.
 */
int image_load(const struct state *state, int archive, const char *path, const char *platform,
	       strings *loaded, struct error *err);
