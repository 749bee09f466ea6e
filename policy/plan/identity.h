/* Who the caller's task is to be. */
#pragma once

#include "common/caller.h"
#include "launcher/identity.h"

struct identity identity_choose(void);
