/* Tells whether the programs that a task would find are still the same. */
#pragma once

#include "policy/plan/host_survey.h"
#include "store/images/image.h"

/*
 * Appends lines that change when they do: a stamp of each file in the folders of its PATH, and the
 * versions that its toolchains' managers would pick. `image` is NULL for the host's root.
 */
int toolchain_stamp(const struct policy *policy, const struct state *state,
		    struct workspace workspace, const struct image *image, strings *lines,
		    struct error *err);
