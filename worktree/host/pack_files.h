/* A finished pack: the files NAME.pack and NAME.idx, which never change. */
#pragma once

#include "base/pool.h"

#include <stdbool.h>
#include <stdint.h>

struct pack {
	const char *name; /* "pack-HASH"; NULL for none */
	int64_t bytes;
	/* Once it is open: */
	const uint8_t *index;
	size_t index_size;
	size_t count; /* of objects */
	size_t width; /* of an object's name, in bytes */
};

/* What follows its name. The index is last, as git takes a pack for present when it sees that. */
extern const char *const pack_suffixes[2];

bool pack_is_name(const char *name);
/* Maps its index, and checks that both files are of one pack. Returns -1 and sets errno. */
int pack_open(struct pack *pack, const char *folder, const char *object_format);
void pack_close(struct pack *pack);
/* `object` is a whole name in hexadecimal, or a line that starts with one. */
bool pack_has(const struct pack *pack, const char *object);
/* Whether each of its objects is in one of the `others`. */
bool pack_is_within(const struct pack *pack, const struct pack *others, size_t count);
/* The names of all its objects, one a line. */
const char *pack_list(const struct pack *pack);
/* Gives it a second name in the folder `to`, or a copy where no link can be made. */
int pack_link(const char *name, const char *from, const char *to);

/* Copies an open file to a new, read-only one, which is on the disk before it has its name. */
int copy_durably(int from, const char *to);
