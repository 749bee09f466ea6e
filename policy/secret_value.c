#include "policy/secret_value.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/text.h"
#include "common/patterns.h"
#include "common/sha256.h"

#include <ctype.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define WORD_CHARACTERS TEXT_ALPHANUMERIC "+/_.~-"

enum { ROOM = SECRET_MOST + 2, WORD_LEAST = 20, WORDS_MOST = 16, PLACEHOLDER_DIGITS = 32 };

/* An agent remembers which key the user has approved or logged in with, so that must not change. */
const char *secret_placeholder(const struct secret *secret)
{
	if (secret->delivery != DELIVER_BROKER)
		return NULL;
	return pool_format("cordon-placeholder-%.*s", PLACEHOLDER_DIGITS,
			   secret->is_passive ? sha256_of(secret->name)
					      : random_hex(PLACEHOLDER_DIGITS));
}

int values_make(secret_list secrets, secret_values *values, struct error *err)
{
	FOR_EACH (secret, secrets) {
		char *room = mmap(NULL, ROOM, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
				  -1, 0);

		if (room == MAP_FAILED || madvise(room, ROOM, MADV_WIPEONFORK) < 0 ||
		    madvise(room, ROOM, MADV_DONTDUMP) < 0)
			return fail_errno(err, "cannot set memory aside for the secrets");
		APPEND(*values, (struct secret_value){ secret, room,
						       .placeholder = secret_placeholder(secret) });
	}
	return 0;
}

int value_check_for_header(const char *bytes, size_t size, size_t least, const char *source,
			   struct error *err)
{
	for (size_t i = 0; i < size; i++)
		if (!isprint((unsigned char)bytes[i]))
			return fail(err,
				    "%s is not one line of ASCII, as a header needs; make it the "
				    "credential alone",
				    source);
	if (size < least || size > BROKERED_SECRET_MOST)
		return fail(err, "%s has %zu bytes, and the broker takes %zu to %d", source, size,
			    least, BROKERED_SECRET_MOST);
	return 0;
}

/* Only a file is delivered byte for byte. */
static int accept_bytes(struct secret_value *value, size_t size, const char *source,
			struct error *err)
{
	enum delivery delivery = value->secret->delivery;

	if (size > SECRET_MOST)
		return fail(err, "%s is over %d KiB; make it the credential alone", source,
			    SECRET_MOST >> 10);
	while (delivery != DELIVER_FILE && size && isspace((unsigned char)value->bytes[size - 1]))
		size--;
	value->bytes[size] = '\0';
	if (!size)
		return fail(err, "%s is empty", source);
	if (delivery != DELIVER_FILE && strlen(value->bytes) != size)
		return fail(err, "%s has NUL bytes; save it as UTF-8, or use deliver = file",
			    source);
	if (delivery == DELIVER_BROKER)
		TRY(value_check_for_header(value->bytes, size,
					   value->secret->is_passive ? PASSIVE_SECRET_LEAST
								     : BROKERED_SECRET_LEAST,
					   source, err));
	value->size = size;
	return 0;
}

int value_read(struct secret_value *value, int fd, const char *source, struct error *err)
{
	ssize_t got = pread(fd, value->bytes, SECRET_MOST + 1, 0);

	return got < 0 ? fail_errno(err, "cannot read %s", source)
		       : accept_bytes(value, (size_t)got, source, err);
}

static int fetch_file(struct secret_value *value, struct error *err)
{
	const char *path = value->secret->file;
	autoclose int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat about;

	if (fd < 0 || fstat(fd, &about) < 0)
		return fail_errno(err, "cannot read %s", path);
	if (!S_ISREG(about.st_mode))
		return fail(err, "%s is no regular file; mint takes what a command prints", path);
	return value_read(value, fd, path, err);
}

int value_fetch(struct secret_value *value, struct error *err)
{
	const char *name = value->secret->variable;

	if (!name)
		return fetch_file(value, err);

	const char *given = getenv(name);

	if (!given)
		return fail(
			err,
			"the variable %s is not set; export it, or give the section another source",
			name);
	text_copy(value->bytes, ROOM, given);
	return accept_bytes(value, strlen(value->bytes), pool_format("the variable %s", name), err);
}

bool value_is_dummy(const struct secret_value *value)
{
	return value->secret->is_passive && value->size < API_KEY_LEAST;
}

void value_wipe_variable(const struct secret_value *value)
{
	char *given = value->secret->variable ? getenv(value->secret->variable) : NULL;

	if (!given)
		return;
	explicit_bzero(given, strlen(given));
	unsetenv(value->secret->variable);
}

strings value_tokens(const char *bytes, size_t size)
{
	char *whole = pool_zeroed(size + 1);
	strings tokens = { 0 };

	memcpy(whole, bytes, size);
	for (const char *at = whole; at < whole + size && tokens.count < WORDS_MOST; at++) {
		size_t length = strspn(at, WORD_CHARACTERS);

		if (length >= WORD_LEAST && strcspn(at, TEXT_DIGITS) < length)
			APPEND(tokens, pool_slice(at, length));
		at += length;
	}
	whole = text_trim(whole);
	if (strlen(whole) >= BROKERED_SECRET_LEAST)
		APPEND(tokens, whole);
	strings_sort_unique(&tokens);
	return tokens;
}

bool variable_is_api_key(const char *variable)
{
	size_t length = strcspn(variable, "=");

	return name_matches(pool_slice(variable, length), "*_API_KEY *_AUTH_TOKEN *_OAUTH_TOKEN") &&
	       strlen(variable + length) > API_KEY_LEAST;
}
