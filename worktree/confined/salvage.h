/*
 * Confined: takes out of a task's work what the host would refuse, so that the rest comes home.
 * That is history that was fetched only in part, objects that fail git's checks, and unfiltered
 * files.
 *
 * What was only fetched is dropped. A commit that the task made gives way to one with its files,
 * and packing->left_behind says so.
 */
#pragma once

#include "worktree/confined/packing.h"
#include "worktree/confined/trial.h"

/* Fails if the head has to be given up with no ancestor to take its place. */
int salvage(struct packing *packing, struct trial *trial, struct error *err);
