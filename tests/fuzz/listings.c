#include "tests/fuzz/fuzz.h"

#include "worktree/in_place/listings.h"

/* Whatever the file holds, a list ends within it, and no name leads out of its folder. */
static void fuzz(struct slice input)
{
	char *file = memcpy(pool_zeroed(input.size), input.bytes, input.size);
	const struct kept_listings kept = listings_parse(file, input.size, "heading");

	for (size_t i = 0; i < kept.count; i++) {
		const struct listing_key *key = &kept.keys[i];
		const struct stat folder = { .st_ino = key->inode,
					     .st_ctim = { key->changed[0], key->changed[1] } };

		for (const char *entry = listings_find(kept, &folder); entry && *entry;
		     entry += strlen(entry) + 1)
			assert(entry > file && entry + strlen(entry) + 1 < file + input.size &&
			       entry[1] && !strchr(entry + 1, '/') && !text_equal(entry + 1, ".."));
	}
}
