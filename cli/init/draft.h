/*
 * Registries as the text of a policy file. A URL is taken apart and only checked pieces are written
 * again, so no user, password or query gets through, and no setting can add a line of its own.
 */
#pragma once

#include "cli/init/hints.h"
#include "cli/init/search.h"

const char *registry_policy(registries found, hints suggested);
