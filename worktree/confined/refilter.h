/* Confined: runs the user's lent filters for cordon's own git, as origin/ has them. */
#pragma once

#include "base/pool.h"

/* The names of those that have something to do at a checkout. */
strings refilter_list_smudging(void);
/*
 * The blob to commit for a filtered `path` that a tree has as `blob`. NULL if the filter is
 * withheld or fails, or `blob` is a staged version that did not go through it.
 */
const char *refilter(const char *path, const char *blob);
/* The blob that the filter makes of a file of the checkout; NULL if it fails. */
const char *refilter_file(const char *path);
/*
 * The files of `tree` that have more than it does: their filter has taken something out, such as a
 * notebook's results, and has no smudge command to put it back.
 */
int refilter_list_stripped(const char *tree, strings *stripped, struct error *err);
