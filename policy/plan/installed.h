/* The installed software that a task sees besides the system's folders. */
#pragma once

#include "base/pool.h"
#include "common/pair.h"

/* A folder is paired with itself, and a link with where it leads. */
typedef LIST(struct pair) installed_places;

/* Leaves out a folder that holds any of `users`: beside a workspace are other projects. */
installed_places installed_software(strings users);
