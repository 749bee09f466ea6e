/* --device: which of the host's devices a task may be given. Each becomes a grant. */
#pragma once

#include "base/pool.h"

#include <sys/stat.h>

/* Why no task may have the file at `path`, or NULL if it is a device that one may have. */
const char *device_objection(const char *path, const struct stat *about);
/* Those that `--device gpu` stands for, and that the caller may open. */
strings devices_of_gpus(void);
/* The same as device_objection() for a character device, by its number and by its class and name in
 * /sys ("" if none). */
const char *device_judge(dev_t number, const char *class, const char *name);
