/* Names of images at a registry, with Docker's grammar and defaults. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/* HOST[:PORT]. */
bool registry_host_is_valid(const char *host);
/* HOST/PATH:TAG or HOST/PATH@DIGEST. It starts with a letter, a digit or a bracket. */
int registry_name_expand(const char *text, const char **full, struct error *err);
/* The shortest way to write a full name, but for its tag. */
const char *registry_name_shorten(const char *full);
