/* Has git list and pack the source's objects. It runs as the source's owner, and fetches nothing.
 */
#pragma once

#include "store/objects/repo_store.h"
#include "worktree/host/pack_files.h"

#include <stdio.h>

/* What `wanted` reach, and the commits `known` do not. */
struct range {
	strings wanted;
	strings known;
};

/* A git that sees the history as a task will: with no grafts and no replacements. */
struct program packer_git(const struct repo_store *store, const char *const *arguments,
			  const char *const *variables);
/* git rev-list, with `options`. */
int packer_walk(const struct repo_store *store, const char *const *options, struct range range,
		FILE **output, struct error *err);
/* The objects of a range that the source has, one a line. */
int packer_walk_objects(const struct repo_store *store, struct range range, FILE **output,
			struct error *err);

/*
 * These make a pack in the store, whose lock is held. If there is nothing to pack, it has no name.
 * The first fails if the source lacks an object of the range.
 */
int packer_pack_range(const struct repo_store *store, struct range range, struct pack *pack,
		      struct error *err);
int packer_pack_stream(const struct repo_store *store, FILE *objects, struct pack *pack,
		       struct error *err);
int packer_pack_list(const struct repo_store *store, strings objects, struct pack *pack,
		     struct error *err);

enum { STREAM_LINE_MOST = 4096 };

/* The next line, without its end; one that is too long is cut short. */
char *stream_line(FILE *stream, char line[STREAM_LINE_MOST]);
strings stream_lines(FILE *stream);
void stream_release(FILE **stream);

#define autoclosestream __attribute__((cleanup(stream_release)))
