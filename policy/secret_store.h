/*
 * Where a minted value waits for its revocation: a folder of the caller's in /dev/shm, which is
 * memory, outlives a supervisor, and is out of sight, as each task has a /dev/shm of its own.
 */
#pragma once

#include "base/error.h"

const char *store_path(void);
/* Makes it if need be. Returns a descriptor. */
int store_open(struct error *err);
