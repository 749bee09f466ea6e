#include "helpers/unpack/layer.h"

#include "base/text.h"
#include "helpers/unpack/bounds.h"
#include "helpers/unpack/entry.h"
#include "helpers/unpack/hash.h"
#include "helpers/unpack/tree.h"

#include <archive_entry.h>

enum { TAR_BLOCK = 512 };

static ssize_t next_hashed(struct stream *stream, const void **piece, struct error *err)
{
	ssize_t got = stream_next(stream, piece, err);

	if (got > 0)
		hash_add(*piece, (size_t)got);
	return got;
}

static la_ssize_t feed(struct archive *reader, void *context, const void **piece)
{
	static const char padding[TAR_BLOCK];
	struct stream *stream = context;
	bool had_ended = stream->has_ended;
	struct error err;
	ssize_t got = next_hashed(stream, piece, &err);

	if (got < 0)
		archive_set_error(reader, EIO, "%s", err.text);
	if (got != 0 || had_ended)
		return got;
	/* Some layers end with the last byte of their last file, and Docker takes them. */
	*piece = padding;
	return (TAR_BLOCK - stream->produced % TAR_BLOCK) % TAR_BLOCK;
}

static int apply_entry(struct archive *reader, struct archive_entry *entry,
		       const struct stream *stream, struct error *err)
{
	int64_t start = archive_filter_bytes(reader, 0);

	TRY(entry_apply(reader, entry, err));
	if (stream->has_ended && !archive_entry_sparse_count(entry) &&
	    archive_entry_size(entry) > stream->produced - start)
		return fail(err, "it is damaged: the layer ends within it");
	return 0;
}

static int apply_entries(struct archive *reader, const struct stream *stream, struct error *err)
{
	static int count;
	struct archive_entry *entry;
	int result;

	/* It warns of each name that is not ASCII, and hands over its bytes as they are. */
	while ((result = archive_read_next_header(reader, &entry)) == ARCHIVE_OK ||
	       result == ARCHIVE_WARN) {
		if (++count > ENTRIES_MOST)
			return fail(err, "the image has more than the limit of %d entries",
				    ENTRIES_MOST);
		if (!archive_entry_pathname(entry))
			return fail(err, "it has an entry with no name");
		if (apply_entry(reader, entry, stream, err) < 0)
			return fail_within(err, "%.300s", archive_entry_pathname(entry));
	}
	if (result != ARCHIVE_EOF)
		return fail(err, "it is damaged: %s", archive_trouble(reader));
	return tree_leave() < 0 ? fail_errno(err, "cannot set a folder's time") : 0;
}

static int unpack(struct stream *stream, struct error *err)
{
	autoarchive struct archive *reader = archive_read_new();
	const void *piece;
	ssize_t got;

	if (!reader || archive_read_support_format_tar(reader) != ARCHIVE_OK ||
	    archive_read_support_format_empty(reader) != ARCHIVE_OK)
		return fail(err, "cannot start libarchive");
	if (archive_read_open(reader, stream, NULL, feed, NULL) != ARCHIVE_OK)
		return fail(err, "it is no tar file, be it plain, gzip or zstd: %s",
			    archive_trouble(reader));
	tree_begin_layer();
	TRY(apply_entries(reader, stream, err));
	/* The digest covers the padding too. */
	while ((got = next_hashed(stream, &piece, err)) > 0)
		continue;
	return (int)got;
}

int layer_apply(const struct layer *layer, struct error *err)
{
	autostream struct stream stream = { 0 };
	const char *digest;

	/* First, so that bytes that were changed on the way never reach a decompressor. */
	if (layer->digest) {
		TRY(blob_digest(layer->blob, &digest, err));
		if (!text_equal(digest, layer->digest))
			return fail(err, "its digest is %s, and should be %s", digest,
				    layer->digest);
	}
	TRY(stream_open(&stream, layer->blob, err));
	hash_begin();
	TRY(unpack(&stream, err));
	digest = hash_end();
	if (!text_equal(digest, layer->diff_id))
		return fail(err, "the digest of its content is %s, and should be %s", digest,
			    layer->diff_id);
	return 0;
}
