/*
 * What happens in some folders, as fanotify records it for an ordinary user. A record has all the
 * events of one process that differ in nothing else and have not been read yet. Files and folders
 * are named by their handles, as text.
 */
#pragma once

#include "base/pool.h"

#include <stdint.h>
#include <sys/fanotify.h>

struct recorder {
	int by_name; /* names that come and go, whichever file they are of */
	int by_file; /* those, and each change to a file, with the file */
	strings folders;
};

#define RECORDER_NONE ((struct recorder){ .by_name = -1, .by_file = -1 })
#define RECORD_OF_MARK FAN_CLOSE_NOWRITE

struct folder_record {
	uint64_t events;
	/* Each is "" if the record does not say. */
	const char *folder;
	const char *name;
	const char *file;
};

typedef LIST(struct folder_record) folder_records;

/* It follows no link. NULL if the file system has no handles. */
const char *handle_of(int folder, const char *name);
int recorder_add_folder(struct recorder *recorder, int folder);
/* Records each new link to this file too, wherever it is made, from its first RECORD_OF_MARK on. */
void recorder_add_file(const struct recorder *recorder, int folder, const char *name);
/* The kernel then winds both queues up at once, which closing would wait for one by one. */
void recorder_stop(const struct recorder *recorder);
/* Takes all that wait in `queue`; with NULL, to drop them. Returns -1 if any has been lost. */
int recorder_read(int queue, folder_records *records);
