/* Bringing parts of the hidden folders back, read-only. What is not there is passed over. */
#pragma once

#include "policy/plan/layout.h"
#include "policy/plan/managers.h"

struct retrieval {
	struct layout *layout;
	strings withheld;  /* nothing within these comes back */
	size_t first_step; /* the steps before it are the workspace's and the user's */
};

/* An absolute path as it is inside, where the home may be spelled without its links. */
const char *retrieval_place(const struct retrieval *retrieval, const char *spelled);
bool retrieval_withholds(const struct retrieval *retrieval, const char *path);
/* Whether it is hidden as things stand, and may come back. */
bool retrieval_is_due(const struct retrieval *retrieval, const char *path);
/* Whether the task will find the host's `path`, or a part of it. */
bool retrieval_shows(const struct retrieval *retrieval, const char *path);

/* A file or folder, but for what is private in it (see private_files.c). */
void retrieve(const struct retrieval *retrieval, const char *path);
void retrieve_matches(const struct retrieval *retrieval, const char *root,
		      const char *const *patterns);
bool retrieval_finds(const char *root, const char *pattern);
/* Only the programs of a folder. */
void retrieve_programs(const struct retrieval *retrieval, const char *folder);
