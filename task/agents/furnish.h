/*
 * Sets each agent of a run up in the task's home, before the walls go up: what an old cache of the
 * repository holds, the user's files and settings, cordon's own, and the link to the login.
 *
 * Nothing goes the other way. The home is hostile from its first run on, and no link in it is
 * followed. What the task has changed stays, until the user changes the same thing.
 */
#pragma once

#include "base/error.h"

struct run;

int agents_furnish(struct run *run, struct error *err);
