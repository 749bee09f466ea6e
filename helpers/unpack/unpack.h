/* The limits of cordon-unpack, and the steps that main.c takes, in their order. */
#pragma once

#include "helpers/unpack/source.h"
#include "store/images/platform.h"
#include "store/images/protocol.h"

/* What an image may ask for. docs/images.md states the same. */
enum {
	LAYERS_MOST = 256,
	ENTRIES_MOST = 4000000, /* in all layers together */
	DEPTH_MOST = 256,	/* folders within folders */
	MEMBERS_MOST = 65536,	/* of an archive */
	DOCUMENT_MIB_MOST = 4,	/* an index, a manifest or a configuration */
	VARIABLES_MOST = 4096,
	LOADED_MOST = 1024, /* images that are loaded from one archive, and names of each */
	VOLUMES_MOST = 256,
	CREATED_MOST = 64, /* bytes */
	UNPACKED_GIB_MOST = 128,
	MEMORY_GIB_MOST = 4,
};

#define GIB(count) ((int64_t)(count) << 30)

/*
 * Afterwards `root` is the only file system that it can name, as "/", and it has no privilege.
 * `*source` is the file at `source_path`, or a read-only copy of that folder, which has no parent.
 */
int confine(const char *source_path, const char *root, int *source, struct error *err);

struct layer {
	struct blob blob;
	const char *digest;  /* of the blob; NULL from 'docker save', which records none */
	const char *diff_id; /* of the tar file in it */
};

struct manifest {
	const char *digest;
	json_t *config;
	const char *config_digest;
	LIST(struct layer) layers;
	/* For TAG_BY_NUMBER: the entry's names, and how many entries there are. */
	strings tags;
	size_t entries;
};

struct selection {
	const char *form; /* one of protocol.h */
	const char *tag;  /* or "" */
	struct platform platform;
};

int manifest_find(const struct source *source, const struct selection *selection,
		  struct manifest *manifest, struct error *err);
/* Fills `description` with what becomes image.json. It refuses an image for another platform. */
int config_describe(const struct manifest *manifest, struct platform wanted, json_t *description,
		    struct error *err);
/* After a failure the root is only fit to be deleted. */
int layer_apply(const struct layer *layer, struct error *err);
/* Writes the present entry of a tar file, with its holes. */
int entry_write_data(struct archive *layer, int file, int64_t size, struct error *err);

void news_send(enum news_kind kind, int64_t number, const struct error *trouble);
/* Starts the percentage afresh, for `bytes` that are to be read. */
void news_expect(int64_t bytes);
void news_advance(int64_t bytes);
