#include "helpers/unpack/source.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "helpers/unpack/unpack.h"

#include <archive_entry.h>
#include <sys/stat.h>

enum { MEMBER_PATH_MOST = 256, LINKS_MOST = 8 };

/* Members are read in the order of the manifest, which takes a file that can be sought in. */
static int decompress(struct blob *archive, struct error *err)
{
	autostream struct stream stream = { 0 };
	autoclose int copy = -1;
	const void *piece;
	ssize_t got;

	news_expect(archive->size);
	TRY(stream_open(&stream, *archive, err));
	if (!stream.is_compressed)
		return 0;
	copy = open("/archive", O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (copy < 0 || unlink("/archive") < 0)
		return fail_errno(err, "cannot decompress it");
	while ((got = stream_next(&stream, &piece, err)) > 0)
		if (write_all(copy, piece, (size_t)got) < 0)
			return fail_errno(err, "cannot decompress it");
	TRY(got);
	*archive = (struct blob){ take_fd(&copy), 0, stream.produced };
	return 0;
}

static bool is_short(const char *path)
{
	return path && strlen(path) <= MEMBER_PATH_MOST;
}

static void add_member(struct source *source, struct archive_entry *entry, struct blob blob)
{
	const char *name = archive_entry_pathname(entry);
	const char *hard = archive_entry_hardlink(entry);
	const char *soft = archive_entry_symlink(entry);

	if (!is_short(name) || archive_entry_filetype(entry) == AE_IFDIR)
		return;

	struct member member = { path_tidy(name, "/"), NULL, blob };

	if (is_short(hard))
		member.link = path_tidy(hard, "/");
	else if (is_short(soft))
		member.link = path_tidy(soft, path_parent(member.path));
	APPEND(source->members, member);
}

static int list_members(struct source *source, struct blob archive, struct error *err)
{
	autoarchive struct archive *reader = archive_read_new();
	struct archive_entry *entry;

	if (!reader || archive_read_support_format_tar(reader) != ARCHIVE_OK ||
	    lseek(archive.fd, 0, SEEK_SET) < 0 ||
	    archive_read_open_fd(reader, archive.fd, KIB(4)) != ARCHIVE_OK)
		return fail(err, "it is no tar file, be it plain, gzip or zstd");
	for (int count = 0; count <= MEMBERS_MOST; count++) {
		int result = archive_read_next_header(reader, &entry);

		if (result == ARCHIVE_EOF)
			return 0;
		if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
			return fail(err, "it is damaged: %s", archive_trouble(reader));

		/* The reader stands where the member's bytes begin. */
		struct blob blob = { archive.fd, archive_filter_bytes(reader, 0),
				     archive_entry_size(entry) };

		if (blob.size < 0 || blob.size > archive.size - blob.start)
			return fail(err, "it is truncated");
		add_member(source, entry, blob);
	}
	return fail(err, "it has more than the limit of %d members", MEMBERS_MOST);
}

int source_open(int fd, struct source *source, struct error *err)
{
	struct stat about;

	if (fstat(fd, &about) < 0)
		return fail_errno(err, "cannot read the image");

	struct blob archive = { fd, 0, about.st_size };

	*source = (struct source){ fd, S_ISDIR(about.st_mode) };
	if (!source->is_folder &&
	    (decompress(&archive, err) < 0 || list_members(source, archive, err) < 0))
		return fail_within(err, "the archive");
	return 0;
}

static int find_file(int folder, const char *path, struct blob *blob, struct error *err)
{
	autoclose int fd = openat(folder, path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat about;

	if (fd < 0 || fstat(fd, &about) < 0) {
		error_set(err, STATUS_FAILED, errno, "cannot open %s", path);
		if (err->code == EACCES)
			error_advise(err, "the unpacker has none of root's powers, so make the "
					  "layout readable");
		else if (fstatat(folder, path, &about, AT_SYMLINK_NOFOLLOW) == 0)
			error_advise(err,
				     "a link cannot lead out of a layout; copy it with cp -rL");
		return -1;
	}
	if (!S_ISREG(about.st_mode))
		return fail(err, "%s is no regular file", path);
	*blob = (struct blob){ take_fd(&fd), 0, about.st_size };
	return 0;
}

int source_find(const struct source *source, const char *path, struct blob *blob, struct error *err)
{
	if (!is_short(path))
		return fail(err, "the image names a file with over %d bytes", MEMBER_PATH_MOST);
	if (source->is_folder)
		return find_file(source->fd, path, blob, err);

	const char *wanted = path_tidy(path, "/");

	/* 'docker save' writes a layer that comes twice as a link. */
	for (int links = 0; wanted && links < LINKS_MOST; links++) {
		const struct member *found = NULL;

		FOR_EACH (member, source->members)
			if (text_equal(member->path, wanted))
				found = member;
		if (found && !found->link) {
			*blob = found->blob;
			return 0;
		}
		wanted = found ? found->link : NULL;
	}
	error_set(err, STATUS_FAILED, ENOENT, "the archive lacks %s", path);
	return -1;
}
