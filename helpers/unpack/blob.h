/* A stretch of a file, as it is or decompressed, and its digest. */
#pragma once

#include "base/error.h"

#include <archive.h>
#include <stdbool.h>
#include <stdint.h>

struct blob {
	int fd;
	int64_t start;
	int64_t size;
};

/* SHA-256 by OpenSSL, which uses the processor's instructions for it. One hash at a time. */

/* Before the process is confined, as OpenSSL reads its configuration. */
int hash_prepare(struct error *err);
void hash_begin(void);
void hash_add(const void *bytes, size_t size);
/* The digest; after any failure one that matches nothing. */
const char *hash_end(void);
const char *hash_of(const void *bytes, size_t size);

/* All of a small one, in the pool. */
int blob_read(struct blob blob, const char **bytes, struct error *err);
int blob_digest(struct blob blob, const char **digest, struct error *err);

/* What a blob holds, be it plain, gzip or zstd. One at a time, as they share a buffer. */
struct stream {
	struct blob rest;
	struct archive *reader;
	bool is_compressed;
	bool has_ended;
	int64_t produced;
};

int stream_open(struct stream *stream, struct blob blob, struct error *err);
/* The length of the next piece, which lasts until the next call; 0 at the end. */
ssize_t stream_next(struct stream *stream, const void **piece, struct error *err);
void stream_close(struct stream *stream);

void archive_release(struct archive **reader);
/* libarchive's words for its last failure. */
const char *archive_trouble(struct archive *reader);

#define autostream __attribute__((cleanup(stream_close)))
#define autoarchive __attribute__((cleanup(archive_release)))
