/*
 * Confined: runs the user's lent filters, as origin/ has them, and keeps unfiltered files out of
 * the trees that cordon commits. The git that saves has no filter, so a tree first gets such files
 * as they are. Each is then cleaned, if its filter is lent and works, or put back to what the
 * parent has. The unfiltered blobs stay in the task's folder, as nothing packed names them.
 */
#pragma once

#include "base/pool.h"

/* The names of those that have something to do at a checkout. */
strings refilter_list_smudging(void);
/* The blob that the filter makes of a file of the checkout; NULL if it fails. */
const char *refilter_file(const char *path);
/*
 * The files of `tree` that have more than it does: their filter has taken something out, such as a
 * notebook's results, and has no smudge command to put it back.
 */
int refilter_list_stripped(const char *tree, strings *stripped, struct error *err);

int held_back_filters(strings *filters, struct error *err);
/*
 * Replaces `*tree`, and overwrites the index. `held` gets the paths, but for copies that nobody has
 * edited. `parent` may be NULL.
 */
int held_back_from(const char **tree, const char *parent, strings *held, struct error *err);
