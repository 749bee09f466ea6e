/* The configuration of a private git directory: an allowlist of the source's settings. */
#pragma once

#include "core/pool.h"

/* `settings` is the entries of `git config --list -z`. Returns the text of a config file. */
const char *config_for_task(strings settings, const char *object_format);
const char *url_without_credentials(const char *url);
