/* Why the host may have refused a user namespace, or the use of one. */
#pragma once

#include "base/error.h"

/* Adds the likely cause, and its fix, to such a failure. Returns -1. */
int namespace_advise(struct error *err);
