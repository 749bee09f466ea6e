/*
 * An overlay in a user namespace has no redirect_dir, so it gives EXDEV for the rename of a folder
 * that a lower layer has. So a task's renames wait for init, which moves such a folder into the
 * upper layer under its old name. The rename itself is then the kernel's to make or to refuse, with
 * the caller's rights, which may be fewer than init's. Nothing is decided here about what a task
 * may do, so it is no matter if the caller has changed its paths or ended in the meantime.
 */
#pragma once

#include "seccomp/move_up.h"

#include <linux/types.h>
#include <sys/types.h>

/* `arguments` are those of renameat(), and `flags` those of renameat2(). */
void renames_prepare(const struct mover *mover, pid_t caller, const __u64 arguments[4],
		     unsigned flags);
