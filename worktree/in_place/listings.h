/*
 * What the search of protection.h needs of a folder: its folders, its links, and the entries whose
 * names could count. For a large workspace these lists are kept in the state folder, and one is
 * good for as long as its folder has the same inode and ctime. No entry comes, goes or is renamed
 * without a new ctime, and no task can set that.
 *
 * A list is a run of entries that an empty one ends. Each is DT_DIR, DT_LNK or, for all else,
 * DT_REG; then the name and a NUL.
 */
#pragma once

#include "common/flagged.h"
#include "common/state.h"

#include <dirent.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>

/* The kernel stamps files by a coarse clock, and some file systems by whole seconds. */
#define CTIME_MARGIN SECONDS(2)

/* On other file systems a time may come from a cache, from another machine, or from nowhere. */
bool keeps_true_times(int file);

struct listing_key {
	uint64_t inode;
	int64_t changed[2]; /* seconds and nanoseconds */
	uint64_t place;	    /* of its list among the others */
};

/* An earlier search's, in the order of their inodes. */
struct kept_listings {
	const struct listing_key *keys;
	size_t count;
	const char *lists;
	size_t size;
};

struct growing {
	FILE *stream;
	char *bytes;
	size_t size;
};

struct listings {
	struct flag_sieve sieve;
	struct flag_rules rules;
	const struct state *state; /* NULL if none are kept for this file system */
	struct stat top;
	int64_t began;
	void *file;
	size_t file_size;
	struct kept_listings kept;
	struct growing keys; /* of this search */
	struct growing lists;
	size_t to_spare; /* entries that the next search need not read, if these are kept */
};

#define autocloselistings __attribute__((cleanup(listings_close)))

/* `listings` is zeroed, and `top` the workspace. Returns -1 and sets errno. */
int listings_open(struct listings *listings, const struct state *state, const char *top,
		  struct flag_rules rules);
/* NULL unless the folder is as it was. */
const char *listings_recall(struct listings *listings, const struct stat *folder);
/* The list is good until the next call of either. Returns NULL and sets errno. */
const char *listings_read(struct listings *listings, DIR *folder);
/* After a search of every folder, if it is worth it. A failure only costs the next one time. */
void listings_keep(struct listings *listings);
void listings_close(struct listings *listings);

/* The file is a heading, the number of keys, the keys and the lists. It may be damaged. */
struct kept_listings listings_parse(const char *file, size_t size, const char *heading);
const char *listings_find(struct kept_listings kept, const struct stat *folder);
