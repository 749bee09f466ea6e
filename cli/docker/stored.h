/* What the commands for containers, images and volumes share. */
#pragma once

#include "cli/docker/docker.h"
#include "store/images/lookup.h"

/* The object that `inspect` prints, or NULL with Docker's words for one that is missing. */
typedef json_t *details_finder(const struct state *state, const char *word, struct error *err);

details_finder docker_image_details;  /* image_list.c */
details_finder docker_volume_details; /* volumes.c */

/* image_list.c */
docker_step docker_images_list;
/* It fails with ENOENT for a missing one. */
int docker_image_find(const struct state *state, const char *word, struct image_match *match,
		      struct error *err);
/* Those that the filters of `images` or of `image prune` leave, newest first. */
int docker_images_choose(const struct state *state, strings filters, bool for_prune,
			 stored_images *chosen, struct error *err);

/* stored.c */
/* A key of --filter. A table ends with a row that has none. */
struct criterion {
	const char *key;
	bool (*matches)(const void *item, const char *value);
	int (*check)(const char *value, struct error *err); /* NULL if any value will do */
	bool needs_all;					    /* of its values, and not just one */
};

int criteria_check(const struct criterion *criteria, strings filters, struct error *err);
bool criteria_match(const struct criterion *criteria, strings filters, const void *item);
int criterion_check_truth(const char *value, struct error *err);
bool criterion_is_true(const char *value);
/* Whether the regular expression is found in the text; -1 for a pattern that is none. */
int pattern_search(const char *pattern, const char *text);
/* `wanted` is KEY or KEY=VALUE, and each label KEY=VALUE. */
bool labels_contain(strings labels, const char *wanted);
/* Docker has null for a list that is empty. */
json_t *list_or_null(const char *const *texts);
/* Go's set: an object of empty objects, or NULL for no keys. */
json_t *set_of(strings keys);
/* An object, or null for none. */
json_t *labels_as_json(strings labels);

/* Prints the details of each operand that exists, and complains of the others. */
int docker_inspect_each(const struct docker_request *request, details_finder *find,
			struct error *err);
/* With -f, or once the user has agreed that `what` goes. */
bool docker_may_prune(const struct docker_request *request, const char *what);
/* In powers of 1000, as Docker shows sizes. */
const char *docker_size(int64_t bytes);
