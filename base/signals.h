/*
 * The supervisor takes signals from a descriptor, never in a handler, so that no step is
 * interrupted half-way and every wait can watch for them.
 */
#pragma once

#include "base/error.h"

/* Blocks the signals that cordon passes on, except those that the caller set to be ignored. */
int signals_watch(struct error *err);
/* Readable while such a signal is waiting; -1 before signals_watch() and after signals_reset(). */
int signals_fd(void);
/* The next waiting signal, or 0. */
int signals_take(void);
/* Fails with 128+N if a signal is waiting: for the time before the command runs. */
int signals_check(struct error *err);
/* Undoes all this in a child that is about to exec. */
void signals_reset(void);
