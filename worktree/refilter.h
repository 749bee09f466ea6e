/* Confined: runs the user's lent filters for the commit that saves a task's work. */
#pragma once

/*
 * The blob to commit for a filtered `path` that a tree has as `blob`. NULL if the filter is
 * withheld or fails, or `blob` is a staged version that did not go through it.
 */
const char *refilter(const char *path, const char *blob);
/* The blob that the filter makes of a file of the checkout; NULL if it fails. */
const char *refilter_file(const char *path);
