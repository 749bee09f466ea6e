/*
 * The session keyring of an ordinary user's sandboxes. A new one for each would count against that
 * user's quota of keys, which is 200, and leave none for the rest of what the user does. So they
 * share one that is empty, and that nobody has the right to change.
 */
#pragma once

#include "base/error.h"

/* In the caller's user namespace, as a keyring's name is known in no other. */
int keyring_join_empty(struct error *err);
/* For a new, empty one, as root's tasks get. */
int keyring_leave(struct error *err);
