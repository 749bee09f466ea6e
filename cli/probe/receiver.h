/*
 * The receiver for --canary, which runs on another host. It answers 204 to anything, and logs each
 * TCP connection and UDP packet as a JSON line: its word does not depend on the sandbox's machine.
 */
#pragma once

#include "base/error.h"
#include "base/host.h"

/* Serves until a signal comes. With no `address` it listens on all; port 0 is any. */
int receiver_serve(const struct address *address, uint16_t port, int log, struct error *err);
