#include "common/meter.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "common/progress.h"

#include <stdio.h>
#include <sys/stat.h>

/* Each level takes a descriptor. */
enum { DEPTH_MOST = 512, BLOCK_BYTES = 512 };

static bool counts_now(struct meter *meter, const struct stat *about)
{
	char key[40];

	if (S_ISDIR(about->st_mode) || about->st_nlink < 2)
		return true;
	snprintf(key, sizeof key, "%llx:%llx", (unsigned long long)about->st_dev,
		 (unsigned long long)about->st_ino);
	meter->links = meter->links ?: json_object();

	json_int_t met = json_get_number(meter->links, key, 0) + 1;

	json_object_set_new(meter->links, key, json_integer(met));
	return met == (meter->of_freed ? (json_int_t)about->st_nlink : 1);
}

static int64_t add(struct meter *meter, int folder, const char *name, int depth)
{
	struct stat about;

	if (fstatat(folder, name, &about, AT_SYMLINK_NOFOLLOW) < 0)
		return 0;

	int64_t bytes = counts_now(meter, &about) ? about.st_blocks * BLOCK_BYTES : 0;
	bool enters = S_ISDIR(about.st_mode) && depth < DEPTH_MOST;
	autoclosedir DIR *listing = enters ? open_listing(folder, name) : NULL;

	if (listing)
		progress_tick(0);
	FOR_EACH_ENTRY (entry, listing)
		bytes += add(meter, dirfd(listing), entry->d_name, depth + 1);
	return bytes;
}

int64_t meter_add(struct meter *meter, int folder, const char *name)
{
	return add(meter, folder, name, 0);
}

void meter_end(struct meter *meter)
{
	json_decref(meter->links);
	meter->links = NULL;
}
