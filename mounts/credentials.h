/* The usual credential stores. They stay hidden under any grant but one that names them. */
#pragma once

#include "core/pool.h"

/* Those that exist in `home`, with their links resolved. */
strings credential_stores(const char *home);
