/*
 * After a command has failed: what of the sandbox may be the cause, and the option that helps. It
 * says nothing without a trace of that cause, so an ordinary failure stays quiet.
 */
#pragma once

#include "task/run.h"

/* Once the task's processes are gone, and before its files are. */
void advice_for_run(const struct run *run, struct ending ending);
void advice_for_exec(const struct streams *streams, int status);
