/* Loopback and its routes. An address that has no route here cannot even be dialled. */
#pragma once

#include "base/rule.h"

/* Brings it up, with the synthetic range on it. Returns a netlink socket for loopback_route(). */
int loopback_raise(struct error *err);
/* Routes the addresses that these rules name to loopback, where the filter diverts them. */
int loopback_route(int routes, rule_list rules, struct error *err);
