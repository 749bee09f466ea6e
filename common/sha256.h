#pragma once

#include "base/pool.h"

#include <sha2.h>
#include <string.h>

/* In hexadecimal digits, in the pool. */
static inline char *sha256_of(const char *text)
{
	return SHA256Data((const uint8_t *)text, strlen(text),
			  pool_zeroed(SHA256_DIGEST_STRING_LENGTH));
}
