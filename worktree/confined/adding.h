/* Confined: brings the index up to date with the files, whichever of them git cannot add. */
#pragma once

#include "base/pool.h"

/*
 * git is kept out of the `spared` folders, which each end with a slash. `stale` gets the paths, in
 * order, that the index then has with other contents than the file.
 */
int adding_all(strings spared, strings *stale, struct error *err);
