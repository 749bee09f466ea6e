/* The usual credential stores. They stay hidden under any grant but one that names them. */
#pragma once

#include "base/pool.h"

/*
 * Those of the caller that exist, at home or where a variable says, with their links resolved. Adds
 * to `shut` each folder of the caller's that may have one in it and cannot be entered.
 */
strings credential_stores(strings *shut);
/* Where they are, or would be after a login, as those paths are spelled. */
strings credential_places(void);
/* Where they are in any home, as relative paths. */
strings credential_stores_in_home(void);
