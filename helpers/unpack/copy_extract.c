/*
 * Extracts a tar stream, by Docker's rules for a destination. In a container it follows links on
 * the way to an entry, as the task would; on the host it follows none. It makes files, folders and
 * links, with no owner, attribute or setuid mode. A file takes its name only once it is whole.
 */
#include "helpers/unpack/copy.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/links.h"
#include "helpers/unpack/unpack.h"

#include <archive_entry.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

enum { PIECE = 1 << 16 };

/* Its mode could bar its entries, and they change its time, so it gets both at the end. */
struct unfinished_folder {
	struct unfinished_folder *earlier;
	mode_t mode;
	struct timespec time;
	bool is_new;
	char path[];
};

/* Paths of entries are relative to `top`, which is itself "". */
struct extraction {
	const struct copy_order *order;
	struct copy_report *report;
	struct archive *reader;
	struct copy_tally tally;
	int top;
	const char *new_name; /* of the stream's one top, or NULL if that keeps its own */
	bool has_dot_top;     /* the stream's top is ".", so its names lack one to be replaced */
	int folder;	      /* of the last entry, since the next is mostly there too */
	char folder_path[PATH_MAX];
	struct unfinished_folder *unfinished;
};

static char draft[32];
static volatile sig_atomic_t drafts_folder = -1;

void copy_drop_draft(void)
{
	if (drafts_folder >= 0)
		unlinkat(drafts_folder, draft, 0);
	drafts_folder = -1;
}

static mode_t mode_of(struct archive_entry *entry)
{
	return archive_entry_perm(entry) & (S_ISVTX | ACCESSPERMS);
}

static struct timespec time_of(struct archive_entry *entry)
{
	return (struct timespec){ archive_entry_mtime(entry), archive_entry_mtime_nsec(entry) };
}

static int open_folder(const struct extraction *work, const char *path, bool make)
{
	POOL_SCOPE;
	int flags = O_PATH | O_DIRECTORY | O_CLOEXEC |
		    (work->order->place == PLACE_HOST ? O_NOFOLLOW : 0);
	autoclose int folder = openat(work->top, ".", flags);

	FOR_EACH (name, text_pieces(path, '/')) {
		autoclose int outer = take_fd(&folder);

		TRY(outer);
		folder = openat(outer, *name, flags);
		if (folder < 0 && errno == ENOENT && make && mkdirat(outer, *name, 0755) == 0)
			folder = openat(outer, *name, flags);
	}
	return take_fd(&folder);
}

static const char *folder_of(const char *path)
{
	return pool_slice(path, strrchr(path, '/') ? (size_t)(strrchr(path, '/') - path) : 0);
}

static const char *name_of(const char *path)
{
	return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static int enter(struct extraction *work, const char *path)
{
	if (work->folder < 0 || !text_equal(work->folder_path, path)) {
		close_fd(&work->folder);
		work->folder = open_folder(work, path, true);
		text_copy(work->folder_path, sizeof work->folder_path, path);
	}
	return work->folder;
}

static int place_of(const struct extraction *work, const char *name, const char **path,
		    struct error *err)
{
	strings names = { 0 };
	bool skips_one = work->new_name && !work->has_dot_top;

	if (work->new_name)
		APPEND(names, work->new_name);
	FOR_EACH (piece, text_pieces(name, '/')) {
		if (text_equal(*piece, ".."))
			return fail(err, "%.300s leads out of the destination", name);
		if (text_equal(*piece, "."))
			continue;
		if (!skips_one)
			APPEND(names, *piece);
		skips_one = false;
	}
	*path = text_join(names, "/");
	return 0;
}

static int make_folder(struct extraction *work, struct archive_entry *entry, const char *path,
		       mode_t present, struct error *err)
{
	if (!present && mkdirat(work->folder, name_of(path), S_IRWXU) < 0)
		return fail_errno(err, "cannot make %.1000s", path);

	struct unfinished_folder *folder = malloc(sizeof *folder + strlen(path) + 1);

	if (!folder)
		return fail(err, "out of memory");
	*folder = (struct unfinished_folder){ .earlier = work->unfinished,
					      .mode = mode_of(entry),
					      .time = time_of(entry),
					      .is_new = !present };
	memcpy(folder->path, path, strlen(path) + 1);
	work->unfinished = folder;

	/* As an earlier copy of the same tree may have left it. */
	autoclose int shut = present && !(present & S_IWUSR)
				     ? openat(work->folder, name_of(path),
					      O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
				     : -1;

	if (shut >= 0)
		fchmod(shut, (present & (S_ISVTX | ACCESSPERMS)) | S_IRWXU);
	return 0;
}

static int finish_folder(const struct extraction *work, const struct unfinished_folder *folder)
{
	POOL_SCOPE;
	autoclose int outer = open_folder(work, folder_of(folder->path), false);
	autoclose int own = outer < 0 ? -1
				      : openat(outer, name_of(folder->path),
					       O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat about;

	if (own < 0 || fstat(own, &about) < 0)
		return -1;
	/* A change would cost it its setgid bit. */
	if ((about.st_mode & (S_ISVTX | ACCESSPERMS)) != folder->mode)
		TRY(fchmod(own, folder->mode));
	return futimens(own, (const struct timespec[]){ folder->time, folder->time });
}

/* One that was there may be another's, or only the way to a writable mount. */
static int finish_folders(struct extraction *work, struct error *err)
{
	int result = 0;

	while (work->unfinished) {
		struct unfinished_folder *folder = work->unfinished;

		if (finish_folder(work, folder) < 0 && folder->is_new && result == 0)
			result = fail_errno(err, "cannot set the mode of %.1000s", folder->path);
		work->unfinished = folder->earlier;
		free(folder);
	}
	return result;
}

static int draft_file(const struct extraction *work, struct archive_entry *entry, const char *path,
		      struct error *err)
{
	autoclose int file = openat(work->folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
				    S_IRUSR | S_IWUSR);

	if (file < 0)
		return fail_errno(err, "cannot write %.1000s", path);
	if (entry_write_data(work->reader, file, archive_entry_size(entry), err) < 0)
		return fail_within(err, "%.1000s", path);
	/* Some file systems tell of a full disk only at the close. */
	if (fchmod(file, mode_of(entry)) < 0 || close(take_fd(&file)) < 0)
		return fail_errno(err, "cannot write %.1000s", path);
	return 0;
}

static int draft_hard_link(const struct extraction *work, const char *name, const char *path,
			   struct error *err)
{
	const char *target;

	TRY(place_of(work, name, &target, err));

	autoclose int folder = open_folder(work, folder_of(target), false);

	if (folder < 0 || linkat(folder, name_of(target), work->folder, draft, 0) < 0)
		return fail_errno(err, "cannot link %.500s to %.500s", path, target);
	return 0;
}

static int make_draft(const struct extraction *work, struct archive_entry *entry, const char *path,
		      struct error *err)
{
	const struct timespec times[] = { time_of(entry), time_of(entry) };

	if (archive_entry_hardlink(entry))
		return draft_hard_link(work, archive_entry_hardlink(entry), path, err);
	if (archive_entry_filetype(entry) == AE_IFREG)
		TRY(draft_file(work, entry, path, err));
	else if (symlinkat(archive_entry_symlink(entry) ?: "", work->folder, draft) < 0)
		return fail_errno(err, "cannot make the link %.1000s", path);
	if (utimensat(work->folder, draft, times, AT_SYMLINK_NOFOLLOW) < 0)
		return fail_errno(err, "cannot set the time of %.1000s", path);
	return 0;
}

/* Never written in place: what has that name may be a link, or have other names. */
static int make_other(const struct extraction *work, struct archive_entry *entry, const char *path,
		      struct error *err)
{
	drafts_folder = work->folder;

	int result = make_draft(work, entry, path, err);

	if (result == 0 && renameat(work->folder, draft, work->folder, name_of(path)) < 0)
		result = fail_errno(err, "cannot replace %.1000s", path);
	/* Renaming one name of a file over another leaves both. */
	if (result < 0 || archive_entry_hardlink(entry))
		copy_drop_draft();
	drafts_folder = -1;
	return result;
}

static bool is_folder(struct archive_entry *entry)
{
	return archive_entry_filetype(entry) == AE_IFDIR && !archive_entry_hardlink(entry);
}

static int put_entry(struct extraction *work, struct archive_entry *entry, struct error *err)
{
	POOL_SCOPE;
	mode_t type = archive_entry_filetype(entry);
	const char *path;

	TRY(place_of(work, archive_entry_pathname(entry), &path, err));
	TRY(copy_count(&work->tally, path, archive_entry_size(entry), err));
	/* The destination's own mode is not the stream's to choose. */
	if (!path[0])
		return is_folder(entry) ? 0 : fail(err, "the tar stream has a file with no name");
	if (!archive_entry_hardlink(entry) && type != AE_IFDIR && type != AE_IFREG &&
	    type != AE_IFLNK) {
		copy_leave_out(work->report, path, "a device, a socket or a FIFO");
		return 0;
	}
	if (enter(work, folder_of(path)) < 0)
		return fail_errno(err, "cannot make the folder of %.1000s", path);

	mode_t present = file_mode(work->folder, name_of(path), AT_SYMLINK_NOFOLLOW);

	if (S_ISDIR(present) && !is_folder(entry))
		return fail(err, "cannot overwrite directory \"%.1000s\" with non-directory", path);
	if (present && !S_ISDIR(present) && is_folder(entry))
		return fail(err, "cannot overwrite non-directory \"%.1000s\" with directory", path);
	return is_folder(entry) ? make_folder(work, entry, path, present, err)
				: make_other(work, entry, path, err);
}

/* A link that leads nowhere yet says where the copy is to be made. */
static const char *follow(const struct copy_order *order)
{
	struct walk walk = { .folder = "/", .rest = order->path };

	if (order->place == PLACE_HOST)
		return path_tidy(order->path, "/");
	while (walk_next(&walk))
		walk_read_link(&walk);
	return walk.has_looped ? NULL : walk.folder;
}

static int check_new_name(const struct copy_order *order, struct archive_entry *first,
			  mode_t present, struct error *err)
{
	if (present && copy_path_wants_folder(order->path))
		return fail(err, "not a directory");
	if (present && !S_ISREG(present))
		return fail(err, "the destination must be a directory or a regular file");
	if (present && is_folder(first))
		return fail(err, "cannot copy directory onto a file");
	if (!is_folder(first) && copy_path_wants_folder(order->path))
		return fail(err, "no such directory");
	return 0;
}

/* A folder that is there takes the copy in. Any other destination is the copy's own name. */
static int aim(struct extraction *work, struct archive_entry *first, struct error *err)
{
	const struct copy_order *order = work->order;
	const char *path = follow(order);

	if (!path)
		return fail(err, "too many levels of symbolic links");

	mode_t present = file_mode(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW);

	if (!S_ISDIR(present) && order->is_users_stream)
		return fail(err, "the destination of a tar stream must be a directory");
	if (!S_ISDIR(present)) {
		TRY(check_new_name(order, first, present, err));
		work->new_name = path_name(path);
		work->has_dot_top = text_equal(copy_path_name(archive_entry_pathname(first)), ".");
		path = path_parent(path);
	}
	work->top = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	return work->top < 0 ? copy_fail_to_find(path, err) : 0;
}

static int put_entries(struct extraction *work, struct error *err)
{
	struct archive_entry *entry;
	int result;

	if (work->order->is_users_stream)
		TRY(aim(work, NULL, err));
	/* It warns of each name that is not ASCII, and hands over its bytes as they are. */
	while ((result = archive_read_next_header(work->reader, &entry)) == ARCHIVE_OK ||
	       result == ARCHIVE_WARN) {
		if (!archive_entry_pathname(entry))
			return fail(err, "the tar stream has an entry with no name");
		if (work->top < 0)
			TRY(aim(work, entry, err));
		TRY(put_entry(work, entry, err));
	}
	if (result != ARCHIVE_EOF)
		return fail(err, "the tar stream is damaged: %s", archive_trouble(work->reader));
	return 0;
}

static int open_reader(const struct extraction *work, int stream, struct error *err)
{
	struct archive *reader = work->reader;

	if (!reader || archive_read_support_format_tar(reader) != ARCHIVE_OK ||
	    archive_read_support_format_empty(reader) != ARCHIVE_OK)
		return fail(err, "cannot start libarchive");
	/* Not for the packer's, where a file's name could pass for a compressor's magic. */
	if (work->order->is_users_stream) {
		archive_read_support_filter_gzip(reader);
		archive_read_support_filter_bzip2(reader);
		archive_read_support_filter_xz(reader);
		archive_read_support_filter_zstd(reader);
	}
	if (archive_read_open_fd(reader, stream, PIECE) != ARCHIVE_OK)
		return fail(err, "that is no tar stream, be it plain, gzip, bzip2, xz or zstd: %s",
			    archive_trouble(reader));
	return 0;
}

/* Or whoever writes the padding would die of a broken pipe. */
static void drain(int stream)
{
	static char piece[PIECE];

	for (size_t left = MIB(16); left >= sizeof piece; left -= sizeof piece)
		if (read(stream, piece, sizeof piece) <= 0)
			return;
}

int copy_extract(const struct copy_order *order, int stream, struct copy_report *report,
		 struct error *err)
{
	autoarchive struct archive *reader = archive_read_new();
	struct extraction work = {
		.order = order, .report = report, .reader = reader, .top = -1, .folder = -1
	};

	snprintf(draft, sizeof draft, ".cordon-%s", random_hex(16));
	TRY(open_reader(&work, stream, err));

	int result = put_entries(&work, err);

	if (finish_folders(&work, result < 0 ? IGNORED : err) < 0)
		result = -1;
	report->bytes = archive_filter_bytes(reader, -1);
	close_fd(&work.folder);
	close_fd(&work.top);
	if (result == 0)
		drain(stream);
	return result;
}
