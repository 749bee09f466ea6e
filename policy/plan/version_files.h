/* Files such as .python-version, which choose a toolchain for all the folders below their own. */
#pragma once

#include "policy/plan/retrieval.h"

/* Brings back those of these names that are in the home, or between it and `folder`. */
void version_files_share(const struct retrieval *retrieval, const char *folder,
			 const char *const *names);
