/* Finds one image in a source, and its parts. Each document is checked against its digest. */
#pragma once

#include "helpers/unpack/source.h"
#include "store/images/platform.h"

struct layer {
	struct blob blob;
	const char *digest;  /* of the blob; NULL from 'docker save', which records none */
	const char *diff_id; /* of the tar file in it */
};

struct manifest {
	const char *digest;
	json_t *config;
	LIST(struct layer) layers;
};

struct selection {
	const char *form; /* one of protocol.h */
	const char *tag;  /* or "" */
	struct platform platform;
};

int manifest_find(const struct source *source, const struct selection *selection,
		  struct manifest *manifest, struct error *err);
