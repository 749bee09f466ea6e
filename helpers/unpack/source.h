/* The files that an image comes in: those of a folder, or the members of a tar archive. */
#pragma once

#include "base/pool.h"
#include "helpers/unpack/blob.h"

struct member {
	const char *path;
	const char *link; /* the path that it stands for, or NULL */
	struct blob blob;
};

struct source {
	int fd;
	bool is_folder;
	LIST(struct member) members;
};

int source_open(int fd, struct source *source, struct error *err);
/* The blob stays open for good. `err->code` is ENOENT if there is no such file. */
int source_find(const struct source *source, const char *path, struct blob *blob,
		struct error *err);
