/* SHA-256 by OpenSSL, which uses the processor's instructions for it. One hash at a time. */
#pragma once

#include "base/error.h"

#include <stddef.h>

/* Before the process is confined, as OpenSSL reads its configuration. */
int hash_prepare(struct error *err);
void hash_begin(void);
void hash_add(const void *bytes, size_t size);
/* The digest; after any failure one that matches nothing. */
const char *hash_end(void);
const char *hash_of(const void *bytes, size_t size);
