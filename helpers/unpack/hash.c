#include "helpers/unpack/hash.h"

#include "store/images/digest.h"

#include <openssl/evp.h>

static EVP_MD *algorithm;
static EVP_MD_CTX *context;
static bool is_sound;

int hash_prepare(struct error *err)
{
	algorithm = EVP_MD_fetch(NULL, "SHA256", NULL);
	context = EVP_MD_CTX_new();
	return algorithm && context ? 0 : fail(err, "OpenSSL offers no SHA-256");
}

void hash_begin(void)
{
	is_sound = EVP_DigestInit_ex(context, algorithm, NULL) == 1;
}

void hash_add(const void *bytes, size_t size)
{
	is_sound = is_sound && EVP_DigestUpdate(context, bytes, size) == 1;
}

const char *hash_end(void)
{
	unsigned char sum[EVP_MAX_MD_SIZE];
	char digest[sizeof DIGEST_PREFIX + DIGEST_DIGITS] = DIGEST_PREFIX;

	if (!is_sound || EVP_DigestFinal_ex(context, sum, NULL) != 1)
		return "unknown";
	for (size_t i = 0; i < DIGEST_DIGITS / 2; i++)
		text_append(digest, sizeof digest, "%02x", sum[i]);
	return pool_copy(digest);
}

const char *hash_of(const void *bytes, size_t size)
{
	hash_begin();
	hash_add(bytes, size);
	return hash_end();
}
