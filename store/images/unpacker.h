/* Runs cordon-unpack, and believes no more of what it says than it must. */
#pragma once

#include "common/json.h"

#include <sys/types.h>

struct unpack_order {
	const char *form; /* one of protocol.h */
	const char *source;
	const char *tag; /* or NULL */
	const char *platform;
	const char *root; /* an empty folder */
};

struct unpacker {
	pid_t pid;
	int news;
	int description;
	int errors;
};

#define UNPACKER_NONE ((struct unpacker){ 0, -1, -1, -1 })

/* Returns once the image is known. The description has a valid "digest". */
int unpacker_start(const struct unpack_order *order, struct unpacker *unpacker,
		   json_t **description, struct error *err);
/* Returns once the root is whole and on the disk. */
int unpacker_finish(struct unpacker *unpacker, int64_t *bytes, struct error *err);
void unpacker_end(struct unpacker *unpacker);
