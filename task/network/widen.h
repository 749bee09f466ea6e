/* Adding allow rules to a task while it runs. */
#pragma once

#include "task/network/egress.h"

/*
 * All of them or none, and only once that is logged. Each is a value of --allow. On success, the
 * text of `err` is what the user should still know, or "".
 */
int widen(struct egress *egress, const char *list, bool may_be_private, struct error *err);
