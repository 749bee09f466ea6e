/* The usual credential stores. They stay hidden under any grant but one that names them. */
#pragma once

#include "base/pool.h"

/* Those of the caller that exist, at home or where a variable says, with their links resolved. */
strings credential_stores(void);
/* Where they are, or would be after a login, as those paths are spelled. */
strings credential_places(void);
/* Where they are in any home, as relative paths. */
strings credential_stores_in_home(void);
