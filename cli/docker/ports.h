/* Reads -p, which can name ranges of ports. */
#pragma once

#include "cli/docker/flags.h"

flag_handler ports_take;
