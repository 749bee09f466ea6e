/*
 * Cordon parses neither git's settings nor its refs. It asks git, and since that costs a third of a
 * bare launch, it remembers the answer in the state folder.
 *
 * The caller names every file that the answer depends on, present or not. An answer is stored
 * behind one SHA-256 of itself, the command, the variables that steer git, git's binary, and each
 * file's identity, times and, if it is small, content. So one comparison rejects whatever is stale,
 * torn or somebody else's, and concurrent launches need no lock.
 *
 *	query_watch(&query, path);
 *	if (!answer_recall(&query, &answer)) {
 *		... run query.git ...
 *		answer_keep(&query, answer, may_store);
 *	}
 */
#pragma once

#include "common/program.h"

struct watched_file {
	const char *path;
	const char *state; /* what stat says of it; NULL if it is missing */
	const char *text;
	const char *parent_state; /* if it is missing: of the nearest folder above that is not */
};

struct query {
	struct program git; /* the files are read with the rights of its `user` */
	LIST(struct watched_file) files;
	/* Something that the answer depends on cannot be watched, so git is always asked. */
	bool is_open_ended;
	bool has_fresh_file; /* one could change again and keep its times */
};

/* Returns the file's text: "" if it is missing, and NULL if it is a folder or is large. */
const char *query_watch(struct query *query, const char *path);
bool answer_recall(struct query *query, strings *answer);
/* Unless `may_store`, only this process remembers it. A failure only costs the next one time. */
void answer_keep(const struct query *query, strings answer, bool may_store);
