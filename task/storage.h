/* What the supervisor does for a running task's files: its disk, its home, its folders in memory.
 */
#pragma once

#include "task/home/credential_watch.h"
#include "task/home/scratch_view.h"
#include "task/limits/disk.h"
#include "task/own_mounts.h"

struct run;

enum { STORAGE_WATCHED = 2 };

struct storage {
	scratch_view scratch;
	struct own_mounts mounts;
	struct disk_watch disk;
	struct credential_watch credentials;
	struct error lost; /* its status is 0, unless work in memory could not be kept */
};

/* Just before the command starts. */
int storage_begin(struct run *run, struct error *err);
/* Returns when to serve it at the latest. */
int64_t storage_poll(const struct storage *storage, struct pollfd watched[STORAGE_WATCHED]);
/* Fails if the task has to be killed, for `disk.cause`. */
int storage_serve(struct storage *storage, const struct pollfd watched[STORAGE_WATCHED]);
/* As soon as the task's processes are gone, and before anything more is logged. */
void storage_end(struct run *run);
