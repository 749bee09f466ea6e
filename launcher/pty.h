/*
 * A task's own terminal, as init makes it: a pty from the task's devpts. init leads its session and
 * the command is a job in it, since the kernel lets Ctrl-Z stop only a job that somebody could
 * continue.
 *
 * On its channel go the master, and then a bool each time that the command stops or goes on.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <sys/ioctl.h>
#include <termios.h>

struct pty_plan {
	bool is_stream[3];
	bool has_modes; /* otherwise the kernel's defaults stand */
	struct termios modes;
	struct winsize size;
};

/* Sets `*slave`, which must stay open for as long as the task runs; to -1 if `channel` is. */
int pty_create(const struct pty_plan *plan, int channel, int *slave, struct error *err);
/* In the command's process: a process group of its own, in the foreground of any terminal. */
int pty_begin_job(int slave);
void pty_report(int channel, bool stopped);
