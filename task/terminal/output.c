/* Nothing here uses the pool, as a task can write without end. */
#include "task/terminal/output.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/uio.h>

#define PREFIX "output."
#define MAGIC_SIZE ((off_t)sizeof OUTPUT_MAGIC - 1)
#define LOSS_MARK S_ISVTX

/* How many full files are kept, with the first and the one that is being written. */
enum { FILES_KEPT = 4 };

struct name {
	char text[32];
};

static struct name name_of(int64_t number)
{
	struct name name = { "" };

	text_append(name.text, sizeof name.text, PREFIX "%" PRId64, number);
	return name;
}

/* The nearest number beyond `from`, upward for a `direction` of 1 and downward for -1; or -1. */
static int64_t find_file(int folder, int64_t from, int direction)
{
	autoclosedir DIR *listing = open_listing(folder, ".");
	int64_t nearest = -1;

	FOR_EACH_ENTRY (entry, listing) {
		const char *digits = text_after(entry->d_name, PREFIX);
		uint64_t found;

		if (digits && text_to_number(digits, INT64_MAX - 1, &found) &&
		    (direction > 0 ? (int64_t)found > from : (int64_t)found < from) &&
		    (nearest < 0 || ((int64_t)found - nearest) * direction < 0))
			nearest = (int64_t)found;
	}
	return nearest;
}

static off_t size_of(int folder, int64_t number)
{
	struct stat about;

	if (fstatat(folder, name_of(number).text, &about, AT_SYMLINK_NOFOLLOW) < 0)
		return 0;
	return about.st_size;
}

/* Leaves room for one more file, and fills the rest with the first and the newest. */
static void make_room(const struct output_log *log)
{
	off_t room = (FILES_KEPT - 1) * log->file_most;
	off_t kept = size_of(log->folder, 0);

	/* A task can be resumed with a smaller limit. */
	if (kept > room && unlinkat(log->folder, name_of(0).text, 0) == 0)
		kept = 0;
	for (int64_t number = INT64_MAX; (number = find_file(log->folder, number, -1)) > 0;) {
		kept += size_of(log->folder, number);
		if (kept > room)
			unlinkat(log->folder, name_of(number).text, 0);
	}
}

static int begin_file(struct output_log *log)
{
	make_room(log);

	autoclose int fd = open_without_links(log->folder, name_of(log->number + 1).text,
					      O_WRONLY | O_CREAT | O_TRUNC, 0600);

	TRY(fd);
	TRY(write_all(fd, OUTPUT_MAGIC, (size_t)MAGIC_SIZE));
	close_fd(&log->fd);
	log->fd = take_fd(&fd);
	log->number++;
	log->used = MAGIC_SIZE;
	return 0;
}

int output_open(struct output_log *log, int folder, int64_t size, struct error *err)
{
	*log = (struct output_log){ folder, -1, find_file(folder, INT64_MAX, -1),
				    .file_most = size / FILES_KEPT };
	return begin_file(log) < 0 ? fail_errno(err, "cannot make a file for the task's output")
				   : 0;
}

static int write_piece(struct output_log *log, int stream, const char *bytes, size_t size)
{
	char heading[OUTPUT_HEADING_MOST];
	int length = snprintf(heading, sizeof heading, "%d %" PRId64 " %zu\n", stream,
			      clock_calendar(), size);
	const struct iovec parts[] = { { heading, (size_t)length }, { (char *)bytes, size } };
	off_t whole = length + (off_t)size;

	if (log->used + whole > log->file_most)
		TRY(begin_file(log));

	ssize_t wrote = pwritev(log->fd, parts, COUNT(parts), log->used);

	if (wrote == whole) {
		log->used += whole;
		return 0;
	}
	/* A piece that is cut short would swallow the next. */
	if (wrote >= 0 && ftruncate(log->fd, log->used) == 0)
		errno = ENOSPC;
	return -1;
}

void output_write(struct output_log *log, int stream, const char *bytes, size_t size)
{
	/* Small beside a file, so that little of one is left empty. */
	size_t most = MIN((size_t)log->file_most / 4, OUTPUT_PIECE_MOST);

	for (size_t done = 0; done < size; done += most) {
		if (write_piece(log, stream, bytes + done, MIN(size - done, most)) < 0) {
			log->error = errno;
			fchmod(log->fd, 0600 | LOSS_MARK);
		}
	}
}

/* If the disk is full, none of the task's output is lost by that. */
void output_mark_end(struct output_log *log)
{
	write_piece(log, STDERR_FILENO, "", 0);
}

/* Returns 0 if the writer has deleted it meanwhile. */
static int open_file(int folder, int64_t number, struct output_file *file, struct error *err)
{
	struct stat about;

	*file = (struct output_file){ number, open_without_links(folder, name_of(number).text,
								 O_RDONLY, 0) };
	if (file->fd < 0 || fstat(file->fd, &about) < 0)
		return errno == ENOENT ? 0
				       : fail_errno(err, "cannot read %s", name_of(number).text);
	file->size = about.st_size;
	return 1;
}

/* The newest first, so that those before it are whole. */
int output_begin_reading(struct output_reader *reader, int folder, struct error *err)
{
	struct output_file *files = reader->files;
	struct output_file file;

	*reader = (struct output_reader){ folder };
	for (int64_t number = INT64_MAX;
	     reader->count < OUTPUT_FILES_MOST && (number = find_file(folder, number, -1)) >= 0;) {
		int opened = open_file(folder, number, &file, err);

		TRY(opened);
		if (opened) {
			memmove(files + 1, files, reader->count++ * sizeof *files);
			files[0] = file;
		}
		if (!reader->count)
			number = INT64_MAX;
		/* The last place is for the start of the output. */
		else if (reader->count == OUTPUT_FILES_MOST - 1 && number > 1)
			number = 1;
	}
	if (!reader->count)
		files[reader->count++] = (struct output_file){ -1, -1 };
	reader->skipped = files[0].number > 0;
	return 0;
}

/* Returns 0 at the end of what has been written whole. */
static int read_piece(struct output_reader *reader, struct output_piece *piece, struct error *err)
{
	const struct output_file *file = &reader->files[reader->at];
	char heading[OUTPUT_HEADING_MOST + 1] = "";
	char *end = heading;

	if ((!reader->follows && reader->offset >= file->size) ||
	    pread(file->fd, heading, OUTPUT_HEADING_MOST, reader->offset) <= 0 ||
	    !strchr(heading, '\n'))
		return 0;
	if (reader->offset == 0) {
		if (!text_after(heading, OUTPUT_MAGIC))
			return fail(err, "%s is damaged, or of a later cordon",
				    name_of(file->number).text);
		reader->offset = MAGIC_SIZE;
		return read_piece(reader, piece, err);
	}
	piece->stream = (int)strtol(end, &end, 10);
	piece->time = strtoll(end, &end, 10);
	piece->size = strtoul(end, &end, 10);
	if (*end++ != '\n' || piece->size > OUTPUT_PIECE_MOST ||
	    (piece->stream != STDOUT_FILENO && piece->stream != STDERR_FILENO))
		return fail(err, "%s is damaged", name_of(file->number).text);

	off_t start = reader->offset + (end - heading);

	if ((!reader->follows && start + (off_t)piece->size > file->size) ||
	    pread(file->fd, piece->bytes, piece->size, start) != (ssize_t)piece->size)
		return 0;
	reader->offset = start + (off_t)piece->size;
	return 1;
}

/* Only once for a file. The mark does not say where in it the loss was. */
static bool finds_loss(struct output_file *file)
{
	struct stat about;

	if (file->loss_is_known || fstat(file->fd, &about) < 0)
		return false;
	file->loss_is_known = about.st_mode & LOSS_MARK;
	return file->loss_is_known;
}

int output_read(struct output_reader *reader, struct output_piece *piece, struct error *err)
{
	for (;; reader->offset = 0) {
		struct output_file *file = &reader->files[reader->at];
		int got = read_piece(reader, piece, err);

		reader->skipped |= !got && finds_loss(file);
		if (!got && reader->at + 1 < reader->count) {
			reader->skipped |= file[1].number != file->number + 1;
			reader->at++;
			continue;
		}

		int64_t next =
			got || !reader->follows ? -1 : find_file(reader->folder, file->number, 1);

		/* Again, as the last of this file may have come just before the next was begun. */
		if (next < 0 || (got = read_piece(reader, piece, err)))
			return got;
		reader->skipped |= next != file->number + 1 || finds_loss(file);
		close_fd(&file->fd);
		TRY(open_file(reader->folder, next, file, err));
		reader->skipped |= file->fd < 0;
	}
}

/* After a power cut it may not, and a piece that is cut short would swallow the next. */
static bool ends_whole(struct output_file file)
{
	static struct output_piece piece;
	struct output_reader reader = { .files = { file }, .count = 1 };
	int got;

	while ((got = read_piece(&reader, &piece, IGNORED)) > 0)
		;
	return got == 0 && file.size >= MAGIC_SIZE && reader.offset == file.size;
}

int output_continue(struct output_log *log, int folder, int64_t size, struct error *err)
{
	int64_t last = find_file(folder, INT64_MAX, -1);
	off_t used = size_of(folder, last);
	off_t file_most = size / FILES_KEPT;
	autoclose int fd = last < 0 || used > file_most / 4
				   ? -1
				   : open_without_links(folder, name_of(last).text, O_RDWR, 0);

	if (fd < 0 || !ends_whole((struct output_file){ last, fd, used }))
		return output_open(log, folder, size, err);
	*log = (struct output_log){ folder, take_fd(&fd), last, used, file_most };
	return 0;
}
