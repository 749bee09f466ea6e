#include "task/audit/audit.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

/* A writer that is stopped while it has the lock must not hang every other for good. */
#define LOCK_WAIT SECONDS(60)

enum { NUMBER_DIGITS = 19, HEAD_SIZE = NUMBER_DIGITS + 1 + CHAIN_DIGITS + 1, PAUSE_MOST = 20000 };

json_t *audit_record(const char *kind, const char *run_id, json_t *fields)
{
	json_t *record = json_pack("{ss ss ss*}", "ts", clock_stamp(clock_calendar()).text, "kind",
				   kind, "run_id", run_id);

	if (json_object_update_new(record, fields) < 0 ||
	    json_object_set_new(record, "format", json_integer(STORED_FORMAT)) < 0) {
		json_decref(record);
		return NULL;
	}
	return record;
}

static struct link read_head(int fd)
{
	char text[HEAD_SIZE + 1] = "";
	struct link head = { 0 };

	if (pread(fd, text, HEAD_SIZE, 0) != HEAD_SIZE)
		return chain_start();
	text[NUMBER_DIGITS] = '\0';
	text_copy(head.hash, sizeof head.hash, text + NUMBER_DIGITS + 1);
	return text_to_number(text, INT64_MAX, &head.number) &&
			       strspn(head.hash, TEXT_HEX) == CHAIN_DIGITS
		       ? head
		       : chain_start();
}

static int write_head(int fd, const struct link *head)
{
	char text[HEAD_SIZE + 8];

	snprintf(text, sizeof text, "%0*" PRIu64 " %s\n", NUMBER_DIGITS, head->number, head->hash);
	return pwrite(fd, text, HEAD_SIZE, 0) == HEAD_SIZE ? 0 : -1;
}

static int lock_head(const struct state *state, int flags, struct link *head, struct error *err)
{
	autoclose int fd =
		open_without_links(state->folder, AUDIT_HEAD, flags, flags & O_CREAT ? 0600 : 0);
	/* NFS gives an exclusive lock only to a writer. */
	int kind = flags & O_RDWR ? LOCK_EX : LOCK_SH;
	int64_t deadline = clock_now() + LOCK_WAIT;

	if (fd < 0)
		return fail_errno(err, "cannot open the audit log's %s/" AUDIT_HEAD, state->path);
	for (unsigned pause = 100; flock(fd, kind | LOCK_NB) < 0;
	     pause += pause < PAUSE_MOST ? pause : 0) {
		if (errno != EWOULDBLOCK || clock_now() > deadline)
			return fail_errno(err, "cannot lock the audit log's %s/" AUDIT_HEAD,
					  state->path);
		usleep(pause);
	}
	*head = read_head(fd);
	return take_fd(&fd);
}

static int audit_lock(const struct state *state, struct link *head, struct error *err)
{
	return lock_head(state, O_RDWR | O_CREAT, head, err);
}

int audit_hold(const struct state *state, struct link *head, int *lock, struct error *err)
{
	*lock = audit_lock(state, head, err);
	if (*lock >= 0 || err->code == EWOULDBLOCK)
		return *lock < 0 ? -1 : 0;
	/* The folder may be read-only or full. With no head file, nobody is writing either. */
	*head = chain_start();
	*lock = lock_head(state, O_RDONLY | O_NONBLOCK, head, err);
	return *lock < 0 && err->code != ENOENT ? -1 : 0;
}

off_t audit_whole_size(int fd, off_t size)
{
	char block[1024];

	while (size > 0) {
		off_t start = size > (off_t)sizeof block ? size - (off_t)sizeof block : 0;
		ssize_t got = pread(fd, block, (size_t)(size - start), start);
		const char *newline = got < 0 ? NULL : memrchr(block, '\n', (size_t)got);

		if (got < 0 || newline)
			return got < 0 ? -1 : start + (newline - block) + 1;
		size = start;
	}
	return 0;
}

/* The head file is written second, so after a crash the log's last line can be ahead of it. */
static void catch_up(struct link *head, int fd, off_t size)
{
	char tail[CHAIN_TAIL_MOST];
	off_t start = size - 1 > CHAIN_TAIL_MOST ? size - 1 - CHAIN_TAIL_MOST : 0;
	ssize_t got = size > 1 ? pread(fd, tail, (size_t)(size - 1 - start), start) : 0;
	struct link last;

	if (got > 0 && chain_read(tail, (size_t)got, &last) && last.number > head->number)
		*head = last;
}

void audit_catch_up(struct link *head, int fd)
{
	struct stat about;

	if (fstat(fd, &about) == 0)
		catch_up(head, fd, audit_whole_size(fd, about.st_size));
}

uint64_t audit_last_number(int fd, off_t size)
{
	struct link last = { 0 };

	catch_up(&last, fd, size);
	return last.number;
}

bool audit_is_rotated(const char *name)
{
	const char *rest = text_after(name, AUDIT_LOG);

	return rest && (rest[0] == '.' || rest[0] == '-') && rest[1] >= '0' && rest[1] <= '9';
}

static void catch_up_with_rotated(struct link *head, const struct state *state)
{
	autoclosedir DIR *listing = open_listing(state->folder, ".");

	FOR_EACH_ENTRY (entry, listing) {
		autoclose int fd = audit_is_rotated(entry->d_name)
					   ? open_without_links(state->folder, entry->d_name,
								O_RDONLY | O_NONBLOCK, 0)
					   : -1;

		if (fd >= 0)
			audit_catch_up(head, fd);
	}
}

static int write_record(int log, struct link *head, const json_t *record)
{
	char *line = chain_extend(head, record, lseek(log, 0, SEEK_END) == 0);
	int result = line ? write_all(log, line, strlen(line)) : -1;

	free(line);
	return result;
}

static bool predates_boot(int fd)
{
	struct stat about;

	return fstat(fd, &about) == 0 && SECONDS(about.st_mtime) < clock_boot();
}

/*
 * Brings the log and `head` in line. Where the head is ahead, records are missing. Only with a sign
 * of a power cut are they put down as lost; else they stay a fault for `audit verify` to find.
 */
static int settle(const struct state *state, int log, int lock, struct link *head)
{
	struct link last = chain_start();
	struct stat about;
	char end = '\n';

	TRY(fstat(log, &about));

	off_t size = audit_whole_size(log, about.st_size);

	/* What a kill or a full disk cut short never was a record. */
	if (size < 0 || (size < about.st_size &&
			 (pread(log, &end, 1, about.st_size - 1) < 0 || ftruncate(log, size) < 0)))
		return -1;
	if (size > 0)
		catch_up(&last, log, size);
	else
		catch_up_with_rotated(&last, state);
	if (last.number > head->number)
		*head = last;
	if (!last.number || last.number == head->number ||
	    (end != '\0' && !(size > 0 && predates_boot(lock))))
		return 0;

	json_auto_t *gap =
		audit_record(AUDIT_GAP, NULL,
			     json_pack("{sI ss}", "lost", (json_int_t)(head->number - last.number),
				       "after", last.hash));

	return write_record(log, head, gap) < 0 ? -1 : write_head(lock, head);
}

/* With no `record` it only settles the log, if there is one. */
static int append_held(const struct state *state, int lock, struct link *head, const json_t *record,
		       struct error *err)
{
	/* Opened for each record, so that a rotated log is let go of. */
	autoclose int log =
		open_without_links(state->folder, AUDIT_LOG,
				   O_RDWR | O_APPEND | (record ? O_CREAT : 0), record ? 0600 : 0);

	if (log < 0 && errno == ENOENT && !record)
		return 0;
	if (log < 0 || settle(state, log, lock, head) < 0 ||
	    (record && (write_record(log, head, record) < 0 || write_head(lock, head) < 0)))
		return fail_errno(err, "cannot write the audit log %s/" AUDIT_LOG, state->path);
	return 0;
}

int audit_append(const struct state *state, const json_t *record, struct error *err)
{
	struct link head;
	autoclose int lock = audit_lock(state, &head, err);

	TRY(lock);
	return record ? append_held(state, lock, &head, record, err)
		      : fail(err, "cannot write the audit log: out of memory");
}

int audit_mend(const struct state *state, struct error *err)
{
	struct link head;
	autoclose int lock = audit_lock(state, &head, err);

	TRY(lock);
	return append_held(state, lock, &head, NULL, err);
}

int audit(const struct state *state, const char *kind, const char *run_id, json_t *fields,
	  struct error *err)
{
	json_auto_t *record = audit_record(kind, run_id, fields);

	return audit_append(state, record, err);
}

int audit_rotate(const struct state *state, const char **rotated, struct error *err)
{
	struct link head;
	struct stat about;
	autoclose int lock = audit_lock(state, &head, err);

	TRY(lock);
	TRY(append_held(state, lock, &head, NULL, err));
	*rotated = NULL;
	if (fstatat(state->folder, AUDIT_LOG, &about, 0) < 0 ? errno == ENOENT : about.st_size == 0)
		return 0;
	*rotated = pool_format(AUDIT_LOG "-%.10s-%" PRIu64, clock_stamp(clock_calendar()).text,
			       head.number);
	if (renameat2(state->folder, AUDIT_LOG, state->folder, *rotated, RENAME_NOREPLACE) < 0)
		return fail_errno(err, "cannot rename %s/" AUDIT_LOG, state->path);
	return 0;
}
