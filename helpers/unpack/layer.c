/* Verifies a layer and puts it on the root. */
#include "helpers/unpack/unpack.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/text.h"
#include "helpers/unpack/tree.h"

#include <archive_entry.h>
#include <limits.h>
#include <sys/stat.h>

#define WHITEOUT ".wh."
#define OPAQUE WHITEOUT WHITEOUT ".opq"

enum { TAR_BLOCK = 512 };

/* Makes a name of the archive absolute, without "." and "..". The root is "". */
static int tidy(const char *name, char path[PATH_MAX], struct error *err)
{
	size_t used = 0;

	if (strlen(name) >= PATH_MAX - 1)
		return fail(err, "its path is over the limit of %d bytes", PATH_MAX - 2);
	for (size_t length; *name; name += length + (name[length] == '/')) {
		length = strcspn(name, "/");
		if (length == 2 && text_after(name, "..")) {
			const char *slash = memrchr(path, '/', used);

			if (!slash)
				return fail(err, "it leads out of the root");
			used = (size_t)(slash - path);
		} else if (length > 1 || (length == 1 && name[0] != '.')) {
			path[used++] = '/';
			memcpy(path + used, name, length);
			used += length;
		}
	}
	path[used] = '\0';
	return 0;
}

/* No setuid or setgid; and the owner must be able to read it all, and to delete it. */
static mode_t mode_of(struct archive_entry *entry, mode_t least)
{
	return (archive_entry_perm(entry) & (S_ISVTX | ACCESSPERMS)) | least;
}

static int set_time(struct archive_entry *entry, const char *name, struct error *err)
{
	const struct timespec time = { archive_entry_mtime(entry),
				       archive_entry_mtime_nsec(entry) };

	if (utimensat(AT_FDCWD, name, (const struct timespec[]){ time, time },
		      AT_SYMLINK_NOFOLLOW) < 0)
		return fail_errno(err, "cannot set its time");
	return 0;
}

int entry_write_data(struct archive *layer, int file, int64_t size, struct error *err)
{
	int64_t end = 0;
	const void *piece;
	size_t length;
	la_int64_t offset;
	int result;

	while ((result = archive_read_data_block(layer, &piece, &length, &offset)) == ARCHIVE_OK) {
		if (offset < end || offset > size || length > (uint64_t)(size - offset))
			return fail(err, "its map of holes is damaged");
		if ((offset != end && lseek(file, offset, SEEK_SET) < 0) ||
		    write_all(file, piece, length) < 0)
			return fail_errno(err, "cannot write it");
		end = offset + (int64_t)length;
	}
	if (result != ARCHIVE_EOF)
		return fail(err, "it is damaged: %s", archive_trouble(layer));
	if (end != size && ftruncate(file, size) < 0)
		return fail_errno(err, "cannot write it");
	return 0;
}

static int make_file(struct archive *layer, struct archive_entry *entry, const char *name,
		     struct error *err)
{
	static int64_t total;
	int64_t size = archive_entry_size(entry);

	if (size < 0 || size > GIB(UNPACKED_GIB_MOST) - total)
		return fail(err, "with it the image is over the limit of %d GiB",
			    UNPACKED_GIB_MOST);
	total += size;

	autoclose int file = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);

	if (file < 0 || fchmod(file, mode_of(entry, S_IRUSR)) < 0)
		return fail_errno(err, "cannot make it");
	TRY(entry_write_data(layer, file, size, err));
	/* Some file systems tell of a full disk only now. */
	if (close(take_fd(&file)) < 0)
		return fail_errno(err, "cannot write it");
	return set_time(entry, name, err);
}

static int make_folder(struct archive_entry *entry, const char *name, struct error *err)
{
	bool is_there = S_ISDIR(file_mode(AT_FDCWD, name, AT_SYMLINK_NOFOLLOW));

	if ((!is_there && (tree_remove(name) < 0 || mkdir(name, S_IRWXU) < 0)) ||
	    chmod(name, mode_of(entry, S_IRWXU)) < 0)
		return fail_errno(err, "cannot make it");
	return set_time(entry, name, err);
}

static int make_hard_link(const char *target, const char *name, struct error *err)
{
	char path[PATH_MAX];
	struct stat theirs;
	struct stat ours;

	if (tidy(target, path, err) < 0)
		return fail_within(err, "it is a hard link to %.200s", target);
	if (lstat(path, &theirs) < 0)
		return fail_errno(err, "it is a hard link to %.200s, which the image lacks",
				  target);
	if (lstat(name, &ours) == 0 && ours.st_ino == theirs.st_ino)
		return 0;
	if (tree_remove(name) < 0 || linkat(AT_FDCWD, path, AT_FDCWD, name, 0) < 0)
		return fail_errno(err, "cannot link it to %.200s", target);
	return 0;
}

static int make(struct archive *layer, struct archive_entry *entry, const char *name,
		struct error *err)
{
	const char *target = archive_entry_symlink(entry);
	mode_t type = archive_entry_filetype(entry);

	if (archive_entry_hardlink(entry))
		return make_hard_link(archive_entry_hardlink(entry), name, err);
	if (type == AE_IFDIR)
		return make_folder(entry, name, err);
	/* Never written in place: a lower layer's file can have other names. */
	if (tree_remove(name) < 0)
		return fail_errno(err, "cannot remove what has its name");
	if (type == AE_IFREG)
		return make_file(layer, entry, name, err);
	/* Devices are dropped, and FIFOs too, through which tasks of one image could talk. */
	if (type != AE_IFLNK)
		return 0;
	if (symlink(target ? target : "", name) < 0)
		return fail_errno(err, "cannot make it");
	return set_time(entry, name, err);
}

static int white_out(const char *folder, const char *name, struct error *err)
{
	const char *victim = name + strlen(WHITEOUT);

	if (!victim[0] || text_equal(victim, ".") || text_equal(victim, ".."))
		return fail(err, "it is a whiteout that names no entry of its folder");
	if (tree_enter(folder, false) < 0)
		return errno == ENOENT || errno == ENOTDIR
			       ? 0
			       : fail_errno(err, "cannot enter its folder");
	if ((text_equal(name, OPAQUE) ? tree_make_opaque() : tree_white_out(victim)) < 0)
		return fail_errno(err, "cannot remove what it hides");
	return 0;
}

static int put_entry(struct archive *layer, struct archive_entry *entry, struct error *err)
{
	char path[PATH_MAX];

	TRY(tidy(archive_entry_pathname(entry), path, err));

	char *name = strrchr(path, '/');

	/* The root's own mode is not the image's to choose. */
	if (!name)
		return archive_entry_filetype(entry) == AE_IFDIR
			       ? 0
			       : fail(err, "it would take the place of the root");

	const char *folder = name == path ? "/" : path;

	*name++ = '\0';
	if (text_after(name, WHITEOUT))
		return white_out(folder, name, err);
	if (tree_enter(folder, true) == 0 && tree_claim(name) == 0)
		return make(layer, entry, name, err);
	if (errno == ENAMETOOLONG)
		return fail(err, "its path is over the limit of %d bytes, %d a name or %d folders",
			    PATH_MAX - 2, NAME_MAX, DEPTH_MOST);
	return fail_errno(err, "cannot make its folder");
}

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

	TRY(put_entry(reader, entry, err));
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
