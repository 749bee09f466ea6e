/* The kernel's own account of the mounts in this namespace, /proc/self/mountinfo. */
#pragma once

#include "base/pool.h"

#include <stdbool.h>
#include <stdint.h>

struct mount_entry {
	uint64_t id;
	const char *device; /* the same for all mounts of one file system */
	const char *point;
	const char *root; /* the folder of the file system that shows there */
	const char *type;
	const char *options; /* of the file system */
	bool read_only;
};

typedef LIST(struct mount_entry) mount_table;

/* The table is made of pieces of `text`. */
int mount_table_parse(char *text, mount_table *table, struct error *err);
int mount_table_read(mount_table *table, struct error *err);
/* The one that `path` is in, by the names alone; NULL for none. */
const struct mount_entry *mount_table_holder(mount_table table, const char *path);
/* Whether a server or a daemon answers for it, which may have stopped doing so. */
bool mount_may_stall(const struct mount_entry *entry);
/* Under WSL */
bool mount_is_windows_drive(const struct mount_entry *entry);
