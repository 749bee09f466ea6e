/* --hide, and the refusal of a hide that could never match. */
#pragma once

#include "common/options.h"

/* Its settings are a struct policy_parser. */
option_handler hide_take;
