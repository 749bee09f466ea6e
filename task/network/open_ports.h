/* Opening ports of a task while it runs, and telling of those that are open. */
#pragma once

#include "task/run.h"

/* The stage that records the launch's ports, and says which were picked. */
int run_announce_ports(struct run *run, struct error *err);
/* Takes a value of --publish. On success, the text of `err` is the address on the host. */
int run_publish(struct run *run, const char *value, struct error *err);
/* Takes values of --host-port: all of them or none, and only once that is logged. */
int run_add_host_ports(struct run *run, const char *list, struct error *err);
