/*
 * Confined: brings the index up to date with the files, whichever of them git cannot add.
 *
 * git compares files' times by whole seconds, so it doubts each file that is no older than the
 * index. After a checkout those can be thousands, which `git add` would read and, as the source's
 * objects are read-only, store anew. A stamp, made when the checkout is done, tells to the
 * nanosecond which of them anything has touched since.
 */
#pragma once

#include "base/pool.h"

#include <stdbool.h>

/*
 * With a copy of the task's index and its `entries` from ls-files --stage -v. Has git
 * forget the times of those that it is right to doubt. Only the main checkout has a stamp.
 */
int racy_settle(strings entries, bool is_main, struct error *err);
/* After that, and again whenever git has written the index: has it trust the times of the rest. */
void racy_reassure(void);
/*
 * git is kept out of the `spared` folders, which each end with a slash. `stale` gets the paths, in
 * order, that the index then has with other contents than the file.
 */
int adding_all(strings spared, strings *stale, struct error *err);
