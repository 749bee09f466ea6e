/*
 * Finds the ways out of a folder that is shared with a task: its sockets, its files that have more
 * than one name, and those that give privilege to whoever runs them. Nothing of an earlier search
 * can be reused, since a link made elsewhere changes no folder here. So a large tree is searched by
 * several threads.
 *
 * A task may have had the tree, and may be changing it now. No link is followed.
 */
#pragma once

#include "base/pool.h"
#include "worktree/host/rights.h"

#include <stdbool.h>

/* Each takes a mount, and so does each folder above it. */
enum { PRIVILEGED_FILES_MOST = 500 };

struct found_file {
	int base;   /* a descriptor that lasts as long as the search */
	char *path; /* from `base` */
	ino_t folder;
	dev_t device;
	ino_t inode;
	nlink_t links;
};

/* One may serve for several trees. Begin with a zeroed one. */
struct tree_search {
	strings sockets;    /* whole paths */
	strings unlisted;   /* likewise: other users' folders that can be entered and not listed */
	strings privileged; /* likewise: setuid or setgid, or programs with a file capability */
	struct found_file *linked;
	size_t linked_count;
	bool is_cut_short;
	LIST(int) bases;
	LIST(struct lent_rights) lent;
};

struct tree_request {
	const char *top;     /* a folder or a file, with its links resolved */
	strings skipped;     /* sorted whole paths */
	bool wants_links;    /* and privileged files */
	size_t entries_most; /* 0 for no limit */
};

#define autoendsearch __attribute__((cleanup(tree_search_end)))

int tree_search(struct tree_search *search, struct tree_request request, struct error *err);
void tree_search_end(struct tree_search *search);
