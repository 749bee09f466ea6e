/*
 * Carries out a mount plan, in a mount namespace of the caller's own, and moves into the result.
 * The new root is a tmpfs, or an image, that is sealed last. Everything is mounted by descriptor,
 * and no link is followed on the way to a source or a target.
 */
#pragma once

#include "mounts/plan.h"

struct mount_builder;

/* A file that is empty takes up none of the size, but its inode is memory too. */
enum { SCRATCH_BYTES_A_FILE = 8 << 10 };

/* What the folders in memory can hold together: a quarter of the machine's, or as the plan asks. */
uint64_t mounts_scratch_bytes(const struct mount_plan *plan);

/* Leaves out what shows the caller's network, such as /sys, which need not stand yet. */
int mounts_begin(const struct mount_plan *plan, struct mount_builder **begun, struct error *err);
int mounts_finish(const struct mount_plan *plan, struct mount_builder *builder, struct error *err);
