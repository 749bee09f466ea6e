/*
 * Writes a tree as a tar stream. A task may be changing that tree, so each name is opened in its
 * open folder, with no link followed, and a file is judged by what was opened.
 */
#include "helpers/unpack/copy.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "helpers/unpack/blob.h"
#include "worktree/host/copy.h"

#include <archive_entry.h>
#include <linux/magic.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>

#define OPEN_PLAINLY (O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

#define GUARDED "guarded on the host; name it to copy it"

enum { PIECE = 1 << 16 };

struct packing {
	const struct copy_order *order;
	struct copy_report *report;
	struct archive *writer;
	struct archive_entry_linkresolver *hard_links;
	struct copy_tally tally;
	bool spares_flagged;
};

static void free_entry(struct archive_entry **entry)
{
	archive_entry_free(*entry);
}

static int fail_to_write(const struct packing *work, struct error *err)
{
	error_set(err, STATUS_FAILED, archive_errno(work->writer), "cannot write the tar stream");
	return -1;
}

/* Returns 1 if the file's bytes are to follow. Every file is root's, as there is one uid. */
static int put_header(struct packing *work, const char *name, const struct stat *about,
		      const char *target, struct error *err)
{
	__attribute__((cleanup(free_entry))) struct archive_entry *entry = archive_entry_new();
	struct archive_entry *spare = NULL;

	if (!entry)
		return fail(err, "out of memory");
	archive_entry_copy_stat(entry, about);
	archive_entry_copy_pathname(entry, name);
	archive_entry_copy_symlink(entry, target);
	archive_entry_set_perm(entry, about->st_mode & (S_ISVTX | ACCESSPERMS));
	archive_entry_set_uid(entry, 0);
	archive_entry_set_gid(entry, 0);
	if (S_ISREG(about->st_mode))
		archive_entry_linkify(work->hard_links, &entry, &spare);

	bool has_bytes = S_ISREG(about->st_mode) && !archive_entry_hardlink(entry);

	TRY(copy_count(&work->tally, name, has_bytes ? about->st_size : 0, err));
	return archive_write_header(work->writer, entry) < ARCHIVE_WARN ? fail_to_write(work, err)
									: has_bytes;
}

/* What a log gains meanwhile is left out, as the header has promised a size. */
static int put_bytes(const struct packing *work, int file, const char *name, int64_t size,
		     struct error *err)
{
	static char piece[PIECE];

	while (size > 0) {
		ssize_t got = read(file, piece, (size_t)MIN(size, PIECE));

		if (got < 0)
			return fail_errno(err, "cannot read %.1000s", name);
		if (got == 0)
			return fail(err, "%.1000s shrank while it was read; copy it again", name);
		if (archive_write_data(work->writer, piece, (size_t)got) != got)
			return fail_to_write(work, err);
		size -= got;
	}
	return 0;
}

/* The empty file or folder that lies over what is hidden. A copy of it could replace the real one.
 */
static bool is_cover(const struct packing *work, int file, const struct stat *about)
{
	struct statfs system;
	struct statx more;

	return work->order->place != PLACE_HOST && (S_ISDIR(about->st_mode) || !about->st_size) &&
	       statx(file, "", AT_EMPTY_PATH, 0, &more) == 0 &&
	       (more.stx_attributes & STATX_ATTR_MOUNT_ROOT) && fstatfs(file, &system) == 0 &&
	       system.f_type == TMPFS_MAGIC && (system.f_flags & ST_RDONLY) &&
	       (!S_ISDIR(about->st_mode) || !names_in(file, ".").count);
}

static int put_entry(struct packing *work, int folder, const char *path, const char *name,
		     struct error *err);

/* `end` is "" for a link, and else "/". */
static bool is_flagged(const struct copy_order *order, const char *name, const char *end)
{
	return flag_of(pool_format("%s%s%s", order->landing, name + strlen(order->name), end),
		       order->rules) == FLAG_CONFIGURATION;
}

/* A link in the place of a folder decides what is in that. */
static bool leads_to_guarded(const struct packing *work, const char *name)
{
	return work->order->is_for_host && !text_equal(name, work->order->name) &&
	       (path_holds_any(name, work->order->withheld) ||
		(work->spares_flagged && is_flagged(work->order, name, "")));
}

static const char *reason_to_withhold(const struct packing *work, const char *entry,
				      const char *name, strings siblings)
{
	if (work->order->is_for_host && strcasecmp(entry, ".git") == 0)
		return "git would run what a task put there";
	if (work->order->is_for_host && strcasecmp(entry, "HEAD") == 0 &&
	    names_make_a_git_directory(siblings))
		return "it would make its folder a git directory";
	if (strings_contain(work->order->withheld, name))
		return work->order->is_for_host ? GUARDED : "hidden from tasks";
	return work->spares_flagged && is_flagged(work->order, name, "/") ? GUARDED : NULL;
}

static int put_entries(struct packing *work, int folder, const char *outer, struct error *err)
{
	strings entries = { 0 };

	if (list_folder(folder, ".", &entries) < 0)
		return fail_errno(err, "cannot list %.1000s", outer);
	strings_sort_unique(&entries);
	FOR_EACH (entry, entries) {
		POOL_SCOPE;
		const char *name = outer[0] ? pool_format("%s/%s", outer, *entry) : *entry;
		const char *reason = reason_to_withhold(work, *entry, name, entries);

		if (reason)
			copy_leave_out(work->report, name, reason);
		else
			TRY(put_entry(work, folder, *entry, name, err));
	}
	return 0;
}

static int put_opened(struct packing *work, int file, const char *name, struct error *err)
{
	struct stat about;

	if (fstat(file, &about) < 0)
		return fail_errno(err, "cannot look at %.1000s", name);
	if (!S_ISDIR(about.st_mode) && !S_ISREG(about.st_mode))
		return fail(err, "%.1000s was replaced while it was read; copy it again", name);
	if (is_cover(work, file, &about))
		return 0;

	int has_bytes = name[0] ? put_header(work, name, &about, NULL, err) : 0;

	TRY(has_bytes);
	if (S_ISDIR(about.st_mode))
		return put_entries(work, file, name, err);
	return has_bytes ? put_bytes(work, file, name, about.st_size, err) : 0;
}

/* One that is deleted meanwhile was not there, as far as the copy can tell. */
static int fail_unless_gone(const char *name, struct error *err)
{
	return errno == ENOENT ? 0 : fail_errno(err, "cannot read %.1000s", name);
}

static int put_entry(struct packing *work, int folder, const char *path, const char *name,
		     struct error *err)
{
	bool follows = folder == AT_FDCWD && work->order->follows;
	struct stat about;

	if (fstatat(folder, path, &about, follows ? 0 : AT_SYMLINK_NOFOLLOW) < 0)
		return fail_unless_gone(name, err);
	if (S_ISLNK(about.st_mode) && leads_to_guarded(work, name)) {
		copy_leave_out(work->report, name, GUARDED);
		return 0;
	}
	if (S_ISLNK(about.st_mode)) {
		const char *target = read_link(folder, path);

		return target ? put_header(work, name, &about, target, err)
			      : fail_unless_gone(name, err);
	}
	if (!S_ISDIR(about.st_mode) && !S_ISREG(about.st_mode)) {
		copy_leave_out(work->report, name, "a device, a socket or a FIFO");
		return 0;
	}

	autoclose int file = openat(folder, path, OPEN_PLAINLY | (follows ? 0 : O_NOFOLLOW));

	return file < 0 ? fail_unless_gone(name, err) : put_opened(work, file, name, err);
}

static int put_top(struct packing *work, struct error *err)
{
	const struct copy_order *order = work->order;
	struct stat about;

	if (fstatat(AT_FDCWD, order->path, &about, order->follows ? 0 : AT_SYMLINK_NOFOLLOW) < 0)
		return copy_fail_to_find(order->path, err);
	TRY(put_entry(work, AT_FDCWD, order->path, order->name, err));
	if (work->tally.entries || !order->name[0])
		return 0;
	if (work->report->left_out)
		return fail(err, "%.1000s is not a file, a folder or a link", order->name);
	return fail(err, "%.1000s is hidden, and is not copied", order->path);
}

/* After a failure the stream is left cut short, since closing it would pad it to look whole. */
int copy_pack(const struct copy_order *order, int stream, struct copy_report *report,
	      struct error *err)
{
	/* Static, as they are never freed. */
	static struct packing work;

	work = (struct packing){ .order = order,
				 .report = report,
				 .writer = archive_write_new(),
				 .hard_links = archive_entry_linkresolver_new() };
	/* It keeps its table in the pool, which must not happen within an entry's scope. */
	flag_of("", order->rules);
	work.spares_flagged = order->landing && !is_flagged(order, order->name, "/");
	/* GNU's format takes a name as the bytes that it is. */
	if (!work.writer || !work.hard_links ||
	    archive_write_set_format_gnutar(work.writer) != ARCHIVE_OK ||
	    archive_write_set_bytes_per_block(work.writer, PIECE) != ARCHIVE_OK ||
	    archive_write_set_bytes_in_last_block(work.writer, 1) != ARCHIVE_OK ||
	    archive_write_open_fd(work.writer, stream) != ARCHIVE_OK)
		return fail(err, "cannot start libarchive");
	archive_entry_linkresolver_set_strategy(work.hard_links, ARCHIVE_FORMAT_TAR_GNUTAR);
	TRY(put_top(&work, err));
	if (archive_write_close(work.writer) != ARCHIVE_OK)
		return fail_to_write(&work, err);
	report->bytes = archive_filter_bytes(work.writer, -1);
	return 0;
}
