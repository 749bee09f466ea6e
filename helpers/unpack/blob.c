#include "helpers/unpack/blob.h"

#include "base/files.h"
#include "helpers/unpack/unpack.h"
#include "store/images/digest.h"

#include <openssl/evp.h>
#include <string.h>
#include <unistd.h>

static char buffer[KIB(256)];

static EVP_MD *algorithm;
static EVP_MD_CTX *context;
static bool is_sound;

int hash_prepare(struct error *err)
{
	algorithm = EVP_MD_fetch(NULL, "SHA256", NULL);
	context = EVP_MD_CTX_new();
	return algorithm && context ? 0 : fail(err, "OpenSSL offers no SHA-256");
}

void hash_begin(void)
{
	is_sound = EVP_DigestInit_ex(context, algorithm, NULL) == 1;
}

void hash_add(const void *bytes, size_t size)
{
	is_sound = is_sound && EVP_DigestUpdate(context, bytes, size) == 1;
}

const char *hash_end(void)
{
	unsigned char sum[EVP_MAX_MD_SIZE];
	char digest[sizeof DIGEST_PREFIX + DIGEST_DIGITS] = DIGEST_PREFIX;

	if (!is_sound || EVP_DigestFinal_ex(context, sum, NULL) != 1)
		return "unknown";
	for (size_t i = 0; i < DIGEST_DIGITS / 2; i++)
		text_append(digest, sizeof digest, "%02x", sum[i]);
	return pool_copy(digest);
}

const char *hash_of(const void *bytes, size_t size)
{
	hash_begin();
	hash_add(bytes, size);
	return hash_end();
}

/* Takes the next piece off the front of `rest`. A file that has shrunk is an error. */
static ssize_t take(struct blob *rest, char *piece, size_t room)
{
	size_t wanted = (uint64_t)rest->size < room ? (size_t)rest->size : room;
	ssize_t got = wanted ? pread(rest->fd, piece, wanted, rest->start) : 0;

	if (got == 0 && wanted)
		errno = EIO;
	if (got <= 0)
		return wanted ? -1 : 0;
	rest->start += got;
	rest->size -= got;
	return got;
}

int blob_read(struct blob blob, const char **bytes, struct error *err)
{
	if (blob.size > (int64_t)MIB(DOCUMENT_MIB_MOST))
		return fail(err, "it is over the limit of %d MiB", DOCUMENT_MIB_MOST);

	char *end = pool_zeroed((size_t)blob.size + 1);

	*bytes = end;
	while (blob.size) {
		ssize_t got = take(&blob, end, (size_t)blob.size);

		if (got < 0)
			return fail_errno(err, "cannot read it");
		end += got;
	}
	return 0;
}

int blob_digest(struct blob blob, const char **digest, struct error *err)
{
	ssize_t got;

	hash_begin();
	while ((got = take(&blob, buffer, sizeof buffer)) > 0)
		hash_add(buffer, (size_t)got);
	if (got < 0)
		return fail_errno(err, "cannot read it");
	*digest = hash_end();
	return 0;
}

static la_ssize_t feed(struct archive *reader, void *rest, const void **piece)
{
	ssize_t got = take(rest, buffer, sizeof buffer);

	if (got < 0)
		archive_set_error(reader, errno, "%s", strerror(errno));
	else
		news_advance(got);
	*piece = buffer;
	return got;
}

int stream_open(struct stream *stream, struct blob blob, struct error *err)
{
	struct archive *reader = archive_read_new();
	struct archive_entry *entry;

	*stream = (struct stream){ blob, reader };
	/* Anything but OK means that libarchive would run another program for it. */
	if (!reader || archive_read_support_filter_gzip(reader) != ARCHIVE_OK ||
	    archive_read_support_filter_zstd(reader) != ARCHIVE_OK)
		return fail(err, "this machine's libarchive was built without gzip or zstd");
	archive_read_support_format_raw(reader);
	archive_read_support_format_empty(reader);

	int result = archive_read_open(reader, &stream->rest, NULL, feed, NULL);

	if (result == ARCHIVE_OK)
		result = archive_read_next_header(reader, &entry);
	if (result < 0)
		return fail(err, "it is damaged: %s", archive_trouble(reader));
	stream->has_ended = result == ARCHIVE_EOF;
	stream->is_compressed = archive_filter_code(reader, 0) != ARCHIVE_FILTER_NONE;
	return 0;
}

ssize_t stream_next(struct stream *stream, const void **piece, struct error *err)
{
	size_t size = 0;
	la_int64_t offset;
	int result = stream->has_ended
			     ? ARCHIVE_EOF
			     : archive_read_data_block(stream->reader, piece, &size, &offset);

	stream->has_ended = result == ARCHIVE_EOF;
	if (stream->has_ended)
		return 0;
	if (result != ARCHIVE_OK)
		return fail(err, "it is damaged: %s", archive_trouble(stream->reader));
	stream->produced += (int64_t)size;
	if (stream->produced > GIB(UNPACKED_GIB_MOST))
		return fail(err, "it holds more than the limit of %d GiB", UNPACKED_GIB_MOST);
	return (ssize_t)size;
}

void stream_close(struct stream *stream)
{
	archive_release(&stream->reader);
}

void archive_release(struct archive **reader)
{
	archive_read_free(*reader);
	*reader = NULL;
}

const char *archive_trouble(struct archive *reader)
{
	const char *text = archive_error_string(reader);

	return text ? text : "it ends too soon";
}
