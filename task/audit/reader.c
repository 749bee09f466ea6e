#include "task/audit/reader.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "common/lines.h"
#include "common/patterns.h"
#include "common/process_id.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

/* Above the longest record: a command line of the kernel's limit, each byte escaped. */
#define LINE_MOST MIB(64)
#define NEWEST_PART ((off_t)MIB(2))
#define CHECK_INTERVAL HOURS(24)

static int add_file(const struct state *state, struct audit_reader *reader, const char *name,
		    struct error *err)
{
	autoclose int fd = open_without_links(state->folder, name, O_RDONLY | O_NONBLOCK, 0);
	struct link last = { 0 };
	struct stat about;

	if (fd < 0 || fstat(fd, &about) < 0)
		return fail_errno(err, "cannot read %s/%s", state->path, name);
	audit_catch_up(&last, fd);
	APPEND(reader->files,
	       (struct audit_file){ name, take_fd(&fd), about.st_size,
				    text_equal(name, AUDIT_LOG) ? UINT64_MAX : last.number });
	return 0;
}

static int compare_files(const void *left, const void *right)
{
	const struct audit_file *one = left;
	const struct audit_file *other = right;

	return (one->last > other->last) - (one->last < other->last);
}

int audit_reader_open(const struct state *state, struct audit_reader *reader, struct error *err)
{
	static char *buffer;
	autoclose int lock = -1;
	strings names = { 0 };

	TRY(audit_hold(state, &reader->head, &lock, err));
	if (list_folder(state->folder, ".", &names) < 0)
		return fail_errno(err, "cannot list %s", state->path);
	FOR_EACH (name, names) {
		if (audit_is_rotated(*name) && name_matches(*name, "*.gz *.xz *.zst *.bz2"))
			reader->compressed++;
		else if (audit_is_rotated(*name) || text_equal(*name, AUDIT_LOG))
			TRY(add_file(state, reader, *name, err));
	}
	SORT(reader->files, compare_files);
	if (!buffer)
		buffer = pool_zeroed(LINE_MOST + 1);
	reader->line = buffer;
	return 0;
}

static void close_stream(struct audit_reader *reader)
{
	if (reader->stream)
		fclose(reader->stream);
	reader->stream = NULL;
}

static int open_next_file(struct audit_reader *reader, struct error *err)
{
	struct audit_file *file = &reader->files.items[reader->next_file++];

	close_stream(reader);
	reader->stream = lseek(file->fd, file->start, SEEK_SET) < 0 ? NULL : fdopen(file->fd, "r");
	if (!reader->stream)
		return fail_errno(err, "cannot read %s", file->name);
	take_fd(&file->fd);
	reader->file = file->name;
	reader->left = file->size - file->start;
	reader->line_number = 0;
	return 0;
}

/* Returns 1 for a whole line. One past the limit is cut short, and so reads as damaged. */
static int read_line(struct audit_reader *reader, struct error *err)
{
	ssize_t length =
		reader->left > 0 ? line_read(reader->stream, reader->line, LINE_MOST + 1) : -1;

	if (ferror(reader->stream))
		return fail_errno(err, "cannot read %s", reader->file);
	reader->left = length < 0 ? -1 : reader->left - length - 1;
	if (reader->left < 0)
		return 0;
	reader->size = (size_t)length < LINE_MOST ? (size_t)length : LINE_MOST;
	reader->line_number++;
	return 1;
}

int audit_reader_next(struct audit_reader *reader, struct error *err)
{
	for (;;) {
		int result = reader->stream ? read_line(reader, err) : 0;

		if (result != 0 || reader->next_file >= reader->files.count)
			return result;
		TRY(open_next_file(reader, err));
	}
}

json_t *audit_reader_record(const struct audit_reader *reader, const char *kind)
{
	char field[80] = "";

	/* Inside a string the quotes would be escaped, so only the field itself looks like this. */
	text_append(field, sizeof field, "\"kind\":\"%s\"", kind ? kind : "");
	if (kind && !strstr(reader->line, field))
		return NULL;

	json_t *record = json_loadb(reader->line, reader->size, 0, NULL);

	if (json_is_object(record))
		return record;
	json_decref(record);
	return NULL;
}

bool audit_record_matches(const json_t *record, int64_t since, int64_t until, const char *task)
{
	int64_t time = 0;

	clock_from_stamp(json_peek_text(record, "ts"), &time);
	return time >= since && time < until &&
	       (!task || text_equal(json_peek_text(record, "task"), task) ||
		text_equal(json_peek_text(record, "run_id"), task));
}

void audit_reader_close(struct audit_reader *reader)
{
	close_stream(reader);
	FOR_EACH (file, reader->files)
		close_fd(&file->fd);
}

/* Whether the current line says that just the records since `before` were lost. */
static bool closes_gap(const struct audit_reader *reader, const struct link *before,
		       const struct link *link)
{
	json_auto_t *gap =
		link->number > before->number + 1 ? audit_reader_record(reader, AUDIT_GAP) : NULL;

	return gap && text_equal(json_peek_text(gap, "after"), before->hash) &&
	       (uint64_t)json_get_number(gap, "lost", 0) == link->number - before->number - 1;
}

static const char *find_fault(const struct audit_reader *reader, const struct link *before,
			      struct link *link)
{
	if (memchr(reader->line, '\0', reader->size))
		return "it has zero bytes; it was overwritten, or lost in a power cut";
	if (!chain_read(reader->line, reader->size, link))
		return "it is no record of the chain; it was edited or added";
	if (!chain_is_intact(reader->line, reader->size, link))
		return "it does not match its own hash; it was edited";
	if (before->number == 0 && link->number > 1)
		return link->opens_file ? NULL : "the file's first records were removed or moved";
	if (closes_gap(reader, before, link))
		return NULL;
	if (link->number != before->number + 1)
		return pool_format("record %" PRIu64 " follows record %" PRIu64
				   "; lines were removed or reordered, or lost in a power cut",
				   link->number, before->number);
	if (!text_equal(link->previous, before->hash))
		return "it does not follow from the line before, which was replaced";
	return NULL;
}

static const char *find_fault_at_end(const struct audit_reader *reader, const struct link *last)
{
	const struct link *head = &reader->head;

	if (last->number == 0 && reader->compressed)
		return NULL;
	if (head->number > last->number)
		return pool_format("%" PRIu64 " records were written, but the log ends at %" PRIu64
				   "; its last lines were removed, or lost in a power cut",
				   head->number, last->number);
	if (head->number == last->number && !text_equal(head->hash, last->hash))
		return "the last record is not the one that was written; it was replaced";
	return NULL;
}

/* Passes over `size` bytes and the rest of that line. `last` gets the link of the line after it. */
static int skip(struct audit_reader *reader, off_t size, struct link *last, struct error *err)
{
	int more;

	FOR_EACH (file, reader->files) {
		file->start = size < file->size ? size : file->size;
		size -= file->start;
	}
	TRY(audit_reader_next(reader, err));
	more = audit_reader_next(reader, err);
	TRY(more);
	return more && chain_read(reader->line, reader->size, last);
}

static const char *place_of(const struct audit_reader *reader)
{
	return reader->files.items[reader->next_file - 1].start
		       ? reader->file
		       : pool_format("%s:%zu", reader->file, reader->line_number);
}

static int verify_rest(struct audit_reader *reader, const char *known,
		       struct audit_verdict *verdict, struct error *err)
{
	bool found = !known;
	int more;

	while ((more = audit_reader_next(reader, err)) > 0) {
		struct link link;
		const char *fault = find_fault(reader, &verdict->last, &link);

		if (fault) {
			verdict->fault = pool_format("%s: %s", place_of(reader), fault);
			return 0;
		}

		uint64_t lost = verdict->last.number ? link.number - verdict->last.number - 1 : 0;

		verdict->lost += lost;
		found = found || text_equal(known, link.hash) ||
			(!lost && text_equal(known, link.previous));
		verdict->first = verdict->first ? verdict->first : link.number;
		verdict->last = link;
	}
	TRY(more);
	verdict->fault = find_fault_at_end(reader, &verdict->last);
	if (!verdict->fault && !found)
		verdict->fault =
			"no record has the given head; the log was rewritten or cut short, or "
			"that part of it is no longer here";
	return 0;
}

/* Only the lines in the last `most` bytes. */
static int verify(const struct state *state, const char *known, off_t most,
		  struct audit_verdict *verdict, struct error *err)
{
	autoclosereader struct audit_reader reader = { 0 };

	TRY(audit_reader_open(state, &reader, err));
	*verdict = (struct audit_verdict){ .last = chain_start() };
	FOR_EACH (file, reader.files)
		verdict->size += file->size;
	if (verdict->size > most) {
		int has_link = skip(&reader, verdict->size - most, &verdict->last, err);

		/* A record can be longer than `most`, which leaves nothing to go by. */
		if (has_link <= 0)
			return has_link;
	}
	return verify_rest(&reader, known, verdict, err);
}

int audit_verify(const struct state *state, const char *known, struct audit_verdict *verdict,
		 struct error *err)
{
	return verify(state, known, INT64_MAX, verdict, err);
}

const char *audit_health_fault(const struct state *state)
{
	struct audit_verdict verdict;
	struct error err;

	if (verify(state, NULL, NEWEST_PART, &verdict, &err) < 0)
		return pool_copy(err.text);
	if (verdict.fault || verdict.size <= NEWEST_PART)
		return verdict.fault;

	json_auto_t *checked = state_load(state, AUDIT_CHECKED);

	return json_get_text(checked, "fault");
}

static const char *this_boot(void)
{
	const char *realm = process_realm();

	return pool_slice(realm, strcspn(realm, "/"));
}

void audit_health_remember(const struct state *state, const struct audit_verdict *verdict)
{
	if (verdict->size <= NEWEST_PART)
		unlinkat(state->folder, AUDIT_CHECKED, 0);
	else
		state_store(state, AUDIT_CHECKED,
			    json_pack("{ss ss so}", "ts", clock_stamp(clock_calendar()).text,
				      "boot", this_boot(), "fault", json_text(verdict->fault)),
			    IGNORED);
}

void audit_health_refresh(const struct state *state)
{
	json_auto_t *checked = state_load(state, AUDIT_CHECKED);
	struct audit_verdict verdict;
	int64_t then;

	if (text_equal(json_peek_text(checked, "boot"), this_boot()) &&
	    clock_from_stamp(json_peek_text(checked, "ts"), &then) &&
	    clock_calendar() - then < CHECK_INTERVAL)
		return;
	if (audit_verify(state, NULL, &verdict, IGNORED) == 0)
		audit_health_remember(state, &verdict);
}
