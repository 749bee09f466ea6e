/* Digests as OCI writes them. They become file names, so each is checked before it is used. */
#pragma once

#include "base/text.h"

#define DIGEST_PREFIX "sha256:"

enum { DIGEST_DIGITS = 64, DIGEST_SHOWN = 12, DIGEST_PREFIX_LEAST = 4 };

static inline bool digest_is_valid(const char *digest)
{
	const char *digits = text_after(digest, DIGEST_PREFIX);

	return digits && strlen(digits) == DIGEST_DIGITS && text_made_of(digits, TEXT_HEX);
}

static inline const char *digest_digits(const char *digest)
{
	return digest + strlen(DIGEST_PREFIX);
}

static inline const char *digest_short(const char *digest)
{
	return pool_slice(digest_digits(digest), DIGEST_SHOWN);
}
