/*
 * Root's task must make no setuid or setgid file, yet as uid 0 it may install packages that have
 * some, and dpkg gives up if chmod fails or does nothing. So its filter hands those calls to init,
 * which makes them without the two bits. init has the task's identity and is behind the same walls,
 * that filter included, so it can change only files that are the task's own. That is also why it
 * need not check that the caller still waits, or mind a link that leads through its own /proc/self.
 */
#pragma once

#include <linux/seccomp.h>
#include <sys/stat.h>
#include <sys/types.h>

#define PLAIN_BITS (S_ISVTX | ACCESSPERMS)

/* Makes the caller's chmod, fchmod or fchmodat. Sets errno. */
int plain_modes_change(pid_t caller, const struct seccomp_data *call);
