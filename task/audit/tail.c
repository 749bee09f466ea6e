#include "task/audit/tail.h"

#include "base/cleanup.h"
#include "base/files.h"

#include <sys/stat.h>

int audit_tail_begin(const struct audit_reader *reader, struct audit_tail *tail, struct error *err)
{
	*tail = (struct audit_tail){ .fd = -1 };
	FOR_EACH (file, reader->files) {
		close_fd(&tail->fd);
		tail->fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
		tail->offset = audit_whole_size(file->fd, file->size);
		if (tail->fd < 0 || tail->offset < 0)
			return fail_errno(err, "cannot read %s", file->name);
		tail->number = audit_last_number(file->fd, tail->offset) ?: tail->number;
	}
	return 0;
}

/* Returns -1 if it has no record, or is the file that we have. */
static int open_other(const struct state *state, const struct audit_tail *tail, const char *name,
		      uint64_t *last)
{
	autoclose int fd = open_without_links(state->folder, name, O_RDONLY | O_NONBLOCK, 0);
	struct link link = { 0 };

	if (fd < 0 || (tail->fd >= 0 && are_one_file(fd, tail->fd)))
		return -1;
	audit_catch_up(&link, fd);
	*last = link.number;
	return link.number ? take_fd(&fd) : -1;
}

/*
 * The file that the chain goes on in, or -1. Writers take turns, so once another file has a later
 * record, ours is complete. The log may have been rotated more than once since the last look.
 */
static int open_successor(const struct state *state, const struct audit_tail *tail)
{
	POOL_SCOPE;
	uint64_t earliest = UINT64_MAX;
	uint64_t last;
	autoclose int next = open_other(state, tail, AUDIT_LOG, &last);

	FOR_EACH (name, names_in(state->folder, ".")) {
		autoclose int rotated =
			audit_is_rotated(*name) ? open_other(state, tail, *name, &last) : -1;

		if (rotated >= 0 && last > tail->number && last < earliest) {
			close_fd(&next);
			next = take_fd(&rotated);
			earliest = last;
		}
	}
	return take_fd(&next);
}

static bool has_present_log(const struct state *state, const struct audit_tail *tail)
{
	autoclose int log = open_without_links(state->folder, AUDIT_LOG, O_PATH, 0);

	return log >= 0 && tail->fd >= 0 && are_one_file(log, tail->fd);
}

static off_t whole_size(int fd)
{
	struct stat about;

	return fd < 0 ? 0 : fstat(fd, &about) < 0 ? -1 : audit_whole_size(fd, about.st_size);
}

int audit_tail_extend(const struct state *state, struct audit_tail *tail,
		      struct audit_reader *reader, struct error *err)
{
	/* Before the size is taken, or a last line could come in between. */
	autoclose int next = has_present_log(state, tail) ? -1 : open_successor(state, tail);
	off_t size = whole_size(tail->fd);

	if (size == tail->offset && next >= 0) {
		close_fd(&tail->fd);
		tail->fd = take_fd(&next);
		tail->offset = 0;
		size = whole_size(tail->fd);
	}
	if (size == tail->offset)
		return 0;
	audit_reader_close(reader);
	tail->now = (struct audit_file){ .name = AUDIT_LOG,
					 .fd = fcntl(tail->fd, F_DUPFD_CLOEXEC, 0),
					 .size = size,
					 /* Somebody may have emptied it. */
					 .start = size < tail->offset ? 0 : tail->offset };
	if (size < 0 || tail->now.fd < 0)
		return fail_errno(err, "cannot read %s/" AUDIT_LOG, state->path);
	reader->files.items = &tail->now;
	reader->files.count = 1;
	reader->next_file = 0;
	tail->offset = size;
	tail->number = audit_last_number(tail->fd, size) ?: tail->number;
	return 1;
}
