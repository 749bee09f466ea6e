/* Giving up privilege for good. */
#pragma once

#include "base/user.h"

/* Drops every capability, sets no_new_privs, and closes this process to tracing and to /proc. */
int privileges_drop(struct error *err);
/* Becomes `id`, with no groups, unless that is the present user. */
int privileges_leave_root(struct owner id, struct error *err);
/* Empties the bounding set. It takes CAP_SETPCAP, so it comes before privileges_drop(). */
int privileges_bound(struct error *err);
