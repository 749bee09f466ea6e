/*
 * The values of a run's secrets. They lie in memory that no child of the supervisor inherits and no
 * core dump has, so its forks, such as the watcher of the covers, never hold one.
 */
#pragma once

#include "policy/secret_policy.h"

struct secret_value {
	const struct secret *secret;
	char *bytes;		 /* a NUL follows them */
	size_t size;		 /* 0 until it has been read or minted */
	const char *placeholder; /* for the broker's */
	bool is_given_too; /* it is passive, and the user hands it to the task in another way */
};

typedef LIST(struct secret_value) secret_values;

/* A new one, but for a passive secret always the same. NULL unless it is the broker's. */
const char *secret_placeholder(const struct secret *secret);
/* An empty one for each. */
int values_make(secret_list secrets, secret_values *values, struct error *err);
/* Whether the broker can send those bytes. A message calls them `source`. */
int value_check_for_header(const char *bytes, size_t size, size_t least, const char *source,
			   struct error *err);
/* From its variable or its file. */
int value_fetch(struct secret_value *value, struct error *err);
/* From the start of an open file, which a message calls `source`. */
int value_read(struct secret_value *value, int fd, const char *source, struct error *err);
/* Whether it is so short that to find it in other text would mean nothing. */
bool value_is_dummy(const struct secret_value *value);
/* Wipes the caller's variable that it came from, of which each child would have a copy. */
void value_wipe_variable(const struct secret_value *value);
/* The parts by which it is known in other text: all of it, and each long word with a digit. */
strings value_tokens(const char *bytes, size_t size);
/* Whether NAME=VALUE is a key, by the endings of the profiles' variables. */
bool variable_is_api_key(const char *variable);
