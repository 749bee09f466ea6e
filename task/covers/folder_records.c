#include "task/covers/folder_records.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/text.h"

#ifndef FAN_REPORT_TARGET_FID
#define FAN_REPORT_TARGET_FID 0x1000
#endif

#define NAME_EVENTS (FAN_CREATE | FAN_DELETE | FAN_MOVE)
/* A write to a mapping shows only when the file is closed. */
#define FILE_EVENTS (FAN_MODIFY | FAN_CLOSE_WRITE | FAN_ATTRIB | FAN_EVENT_ON_CHILD)

/* Twice what the kernel keeps by default. A busy task could have a reader go on for ever. */
enum { RECORDS_MOST = 32768 };

/* A struct file_handle, which need not be aligned. */
static const char *spell_handle(const char *bytes, size_t *size)
{
	struct file_handle head;
	char text[2 * MAX_HANDLE_SZ + 16] = "";

	memcpy(&head, bytes, sizeof head);
	*size = sizeof head + head.handle_bytes;
	text_append(text, sizeof text, "%d:", head.handle_type);
	for (size_t i = sizeof head; i < *size; i++)
		text_append(text, sizeof text, "%02x", (unsigned char)bytes[i]);
	return pool_copy(text);
}

const char *handle_of(int folder, const char *name)
{
	struct file_handle *handle = pool_zeroed(sizeof *handle + MAX_HANDLE_SZ);
	size_t size;
	int mount;

	handle->handle_bytes = MAX_HANDLE_SZ;
	return name_to_handle_at(folder, name, handle, &mount, 0) < 0
		       ? NULL
		       : spell_handle((const char *)handle, &size);
}

static int add_to_queue(int *queue, unsigned reports, uint64_t events, int folder)
{
	if (*queue < 0)
		*queue = fanotify_init(FAN_CLOEXEC | FAN_NONBLOCK | FAN_REPORT_DFID_NAME | reports,
				       O_RDONLY);
	return *queue < 0 ? -1
			  : fanotify_mark(*queue, FAN_MARK_ADD, events | FAN_ONDIR, folder, ".");
}

int recorder_add_folder(struct recorder *recorder, int folder)
{
	const char *handle = handle_of(folder, ".");

	if (!handle)
		return -1;
	TRY(add_to_queue(&recorder->by_file, FAN_REPORT_FID | FAN_REPORT_TARGET_FID,
			 NAME_EVENTS | FILE_EVENTS, folder));
	TRY(add_to_queue(&recorder->by_name, 0, NAME_EVENTS, folder));
	APPEND(recorder->folders, handle);
	return 0;
}

void recorder_add_file(const struct recorder *recorder, int folder, const char *name)
{
	autoclose int file = open_without_links(folder, name, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);

	/* To close it then makes the record. */
	fanotify_mark(recorder->by_file, FAN_MARK_ADD, FAN_ATTRIB | RECORD_OF_MARK, file, NULL);
}

void recorder_stop(const struct recorder *recorder)
{
	fanotify_mark(recorder->by_name, FAN_MARK_FLUSH, 0, AT_FDCWD, NULL);
	fanotify_mark(recorder->by_file, FAN_MARK_FLUSH, 0, AT_FDCWD, NULL);
}

/* The bytes are the kernel's. */
static struct folder_record parse(const char *bytes, const struct fanotify_event_metadata *head)
{
	struct folder_record record = {
		.events = head->mask, .folder = "", .name = "", .file = ""
	};
	struct fanotify_event_info_header part;

	for (size_t at = head->metadata_len; at < head->event_len; at += part.len) {
		const char *handle = bytes + at + sizeof(struct fanotify_event_info_fid);
		size_t size;

		memcpy(&part, bytes + at, sizeof part);
		if (part.info_type == FAN_EVENT_INFO_TYPE_FID)
			record.file = spell_handle(handle, &size);
		if (part.info_type == FAN_EVENT_INFO_TYPE_DFID_NAME) {
			record.folder = spell_handle(handle, &size);
			record.name = pool_copy(handle + size);
		}
	}
	return record;
}

int recorder_read(int queue, folder_records *records)
{
	struct fanotify_event_metadata head;
	char bytes[KIB(16)];
	bool is_whole = true;

	for (size_t count = 0; count < RECORDS_MOST;) {
		ssize_t got = read(queue, bytes, sizeof bytes);

		if (got <= 0)
			return got < 0 && errno == EAGAIN && is_whole ? 0 : -1;
		for (size_t at = 0; at < (size_t)got; at += head.event_len, count++) {
			memcpy(&head, bytes + at, sizeof head);
			is_whole &= !(head.mask & FAN_Q_OVERFLOW);
			if (records)
				APPEND(*records, parse(bytes + at, &head));
		}
	}
	return -1;
}
