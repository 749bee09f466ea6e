/* --hide, and the refusal of a hide that could never match. */
#pragma once

#include "core/options.h"

/* Its settings are a whole policy. */
option_handler hide_take;
/* For a path that does not exist: what shows that it was not meant as it stands, or NULL. */
const char *hide_mistake(const char *value);
