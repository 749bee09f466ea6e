/*
 * Confined: tells what a task only fetched from what it made, by the records that git keeps of a
 * fetch. What they do not show to be fetched counts as made. A task that forges them can lose only
 * work of its own, and only such as the host would refuse.
 */
#pragma once

#include "worktree/confined/trial.h"

/* The objects that fetches into these git directories have named, sorted. */
strings fetched_tips(const struct repository *source, strings git_dirs);
/* Whether `object` and its history are all either fetched or the source's. */
bool fetched_covers(const struct trial *trial, strings fetched, const char *object);
