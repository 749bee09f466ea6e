/*
 * How the proxy, the resolver and the broker start. The supervisor executes each with no arguments
 * and no variables, so it has never held anything but its order: a sealed file (see base/wire.h)
 * that names what it needs. It reads that, confines itself, and only then meets the task's bytes.
 */
#pragma once

#include "base/user.h"

/* The descriptor of the order. A program's own follow it. */
enum { ORDER_FD = 3 };

/* First in main(). It ends a program that was started by hand. */
void helper_begin(const char *name);
/* Becomes `id` for good, with no capability and no_new_privs, and dies with the supervisor. */
int helper_drop_privileges(struct owner id, struct error *err);
/* Raises the limit on descriptors. Returns for how many connections that is enough, up to `most`.
 */
size_t helper_connection_limit(size_t most, size_t spare_descriptors);
